"""Reads reports as their consumers do."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options


class Page(HTMLParser):
    """The tags of an HTML text, and its text with the tags that enclose each piece."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces, self._open = [], [], []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._open.append(tag)

    def handle_endtag(self, tag):
        while tag in self._open and self._open.pop() != tag:
            pass

    def handle_data(self, data):
        self.pieces.append((data, tuple(self._open)))

    def handle_comment(self, data):
        self.tags.append(("!--", {}))

    @property
    def text(self):
        return "".join(text for text, _ in self.pieces)

    @property
    def links(self):
        return [attributes["href"] for tag, attributes in self.tags if tag == "a"]

    def inside(self, tag):
        return [text for text, tags in self.pieces if tag in tags]

    def outside(self, *others):
        return [text for text, tags in self.pieces if not set(others) & set(tags)]


def rendered(markdown):
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_HARDBREAKS | Options.CMARK_OPT_FOOTNOTES
    return Page(cmarkgfm.github_flavored_markdown_to_html(markdown, options=options))
