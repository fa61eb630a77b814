"""Rebuilds models/domains.list: python -m benchmarks.accuracy_domains [FOLDER]

FOLDER holds the lists that models/README.md names; the default is `domains` beside the corpora.
"""

import lzma
import os
import sys
from collections import Counter
from pathlib import Path

from benchmarks.corpora import CORPORA
from spamfilterd.features.domains import Standing, domains_path, write_domains

LASTING_MONTHS = 12  # of the 22 that were sampled
POPULAR_RANK = 50_000
THROWAWAY_SHARE = 0.2  # a top-level domain is throwaway if fewer of its sites last; .com has 0.3
LISTS = {  # a later one overrules an earlier
    "free_email_providers.txt": Standing.FREE_MAIL,
    "bulk_mailer_url_root_domains.txt": Standing.BULK_MAILER,
    "free_file_hosts.txt": Standing.FREE_HOST,
    "free_subdomain_hosts.txt": Standing.FREE_HOST,
    "url_shorteners.txt": Standing.SHORTENER,
}
# RFC 2606 reserves the first three. Anyone can have a signed subdomain of the last.
AMENDMENTS = dict.fromkeys(("example.com", "example.net", "example.org"), Standing.UNKNOWN) | {
    "onmicrosoft.com": Standing.FREE_HOST
}


def standings(folder: Path) -> dict[str, Standing]:
    found, sites, lasting = {}, Counter(), Counter()
    with lzma.open(folder / "sites.tsv.xz", "rt") as rows:
        for name, months, rank in map(str.split, rows):
            lasts, popular = int(months) >= LASTING_MONTHS, 0 < int(rank) <= POPULAR_RANK
            if int(months) > 1:
                found[name] = Standing.PASSING if not lasts else Standing.POPULAR if popular else Standing.LASTING
            suffix = name[name.rfind(".") :]
            sites[suffix] += 1
            lasting[suffix] += lasts
    # One more lasting site each, so that a company's own top-level domain is not judged on two or three.
    found |= {name: Standing.PASSING for name, count in sites.items() if lasting[name] + 1 < THROWAWAY_SHARE * count}
    for file, standing in LISTS.items():
        found |= dict.fromkeys((folder / file).read_text().lower().split(), standing)
    return {name: standing for name, standing in (found | AMENDMENTS).items() if standing}


if __name__ == "__main__":
    write_domains(domains_path(), standings(Path(sys.argv[1]) if sys.argv[1:] else CORPORA.parent / "domains"))
    os.chmod(domains_path(), 0o644)
    print(f"wrote {domains_path()}, {os.path.getsize(domains_path()):,} bytes")
