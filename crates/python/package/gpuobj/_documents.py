"""The answers that are text. Each is a `str` that a notebook shows in its proper form."""

import html


class Listing(str):
    """Assembly, as `gpuobj disasm` prints it."""

    def __repr__(self) -> str:
        return str(self)


class Picture(str):
    """The text of an SVG picture."""

    def __repr__(self) -> str:
        return f"<gpuobj.Picture: {len(self):,} characters of SVG>"

    def _repr_svg_(self) -> str:
        return str(self)


class Report(str):
    """The text of an HTML page that needs no other file and no network."""

    def __repr__(self) -> str:
        return f"<gpuobj.Report: {len(self):,} characters of HTML>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's script and style apart from the notebook's.
        style = "width:100%;height:720px;border:1px solid #8884"
        return f'<iframe title="gpuobj report" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self)}"></iframe>'
