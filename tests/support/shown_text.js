// The text of the page that a reader sees, judged from Chromium's layout alone.
// A word is seen if a hit test finds it, it is 3 px high or more, and its colour stands out from what is under it.
() => {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("* { pointer-events: auto !important; scroll-behavior: auto !important }");
  document.adoptedStyleSheets = [sheet];
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const colours = new Map();
  const rgba = (css) => {
    if (!colours.has(css)) {
      canvas.clearRect(0, 0, 1, 1);
      canvas.fillStyle = css;
      canvas.fillRect(0, 0, 1, 1);
      const [red, green, blue, alpha] = canvas.getImageData(0, 0, 1, 1).data;
      colours.set(css, [red, green, blue, alpha / 255]);
    }
    return colours.get(css);
  };

  // Takes the elements under a word, topmost first. No image is loaded, so any colour is taken to stand out on one.
  const standsOut = (element, under) => {
    const style = getComputedStyle(element);
    let opacity = 1;
    for (let each = element; each; each = each.parentElement) {
      const { opacity: own, filter, backgroundClip } = getComputedStyle(each);
      opacity *= own * (filter.match(/opacity\((.*?)\)/)?.[1] ?? 1);
      if (backgroundClip === "text") return opacity > 0.08;
    }
    const inks = [style.webkitTextFillColor, ...(style.textShadow.match(/rgba?\(.*?\)/g) ?? [])].map(rgba);
    // A hit test passes over rows and row groups, whose backgrounds are painted under their cells.
    const withRow = (each) => (each.matches("td, th") ? [each.parentElement.parentElement, each.parentElement, each] : each);
    let ground = [255, 255, 255];
    for (const each of [document.documentElement, document.body, ...under.reverse().flatMap(withRow)]) {
      const { backgroundImage, backgroundColor } = getComputedStyle(each);
      const [red, green, blue, alpha] = rgba(backgroundColor);
      if (alpha === 1) ground = [red, green, blue];
      else if (ground) ground = [red, green, blue].map((channel, at) => alpha * channel + (1 - alpha) * ground[at]);
      if (backgroundImage !== "none" || each.localName === "img") ground = null;
    }
    const difference = (ink) => (ground ? Math.max(...ground.map((channel, at) => Math.abs(channel - ink[at]))) : 255);
    return inks.some((ink) => opacity * ink[3] * difference(ink) >= 20);
  };

  const ancestors = (element) => (element ? [element, ...ancestors(element.parentElement)] : []);
  const mayClip = (element) => {
    const { overflow, clip, clipPath, contentVisibility, position } = getComputedStyle(element);
    return `${overflow} ${clip} ${clipPath} ${contentVisibility}` !== "visible auto none visible" || position === "fixed";
  };

  // Takes a box in the coordinates of the page.
  const isSeen = (element, box) => {
    const { visibility, fontSize } = getComputedStyle(element);
    const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
    if (box.height < 3 || visibility !== "visible" || parseFloat(fontSize) < 3 || x < 0 || y < 0) return false;
    if (x < scrollX || y < scrollY || x > scrollX + 1000 || y > scrollY + 740) scrollTo(x - 900, y - 100);
    const under = document.elementsFromPoint(x - scrollX, y - scrollY);
    while (getComputedStyle(element).display === "contents") element = element.parentElement;
    if (under.includes(element)) return standsOut(element, under.slice(under.indexOf(element)));
    // A hit test misses text that spills out of a line or box of no height.
    const spills = element.checkVisibility() && !element.matches("details") && !ancestors(element).some(mayClip);
    return spills && standsOut(element, [element, ...under]);
  };

  const range = document.createRange();
  const walker = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT);
  let text = "";
  let last = null; // the last box of the last word seen
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const element = node.parentElement;
    if (element.localName === "textarea" && element.checkVisibility()) text += `\n${node.data}\n`;
    for (const word of node.data.matchAll(/\S+/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const boxes = [...range.getClientRects()].map((b) => new DOMRect(b.x + scrollX, b.y + scrollY, b.width, b.height));
      if (!boxes.some((box) => isSeen(element, box))) continue;
      const [box] = boxes;
      const sameLine = last && box.top < last.bottom - 3 && last.top < box.bottom - 3;
      const touches = sameLine && Math.min(Math.abs(box.left - last.right), Math.abs(last.left - box.right)) < 1;
      text += (touches && !word.index ? "" : sameLine || word.index ? " " : "\n") + word[0];
      last = boxes.at(-1);
    }
  }
  // With nothing else to read, the reader has the alt text that stands in for the images.
  const images = [...document.images].filter((image) => image.checkVisibility());
  return /[\p{L}\p{N}]/u.test(text) || !images.length ? text : images.map((image) => image.alt).join("\n");
}
