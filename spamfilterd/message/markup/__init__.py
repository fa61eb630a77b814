"""HTML to the text and links that a browser shows. `page.read_page` is the way in."""
