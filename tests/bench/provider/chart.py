"""The chart: each figure that is held against a peer, as a share of the peer's, with a tick at its target."""

from html import escape

from bench.provider import figures
from bench.provider.figures import Figure, amount
from bench.provider.stage import Row

CHARTED_PARTS = ("start", "memory", "waits")
WIDTH, TOP, LINE = 900, 62, 22
BARS_LEFT, BARS_WIDTH = 250, 320
INK, PEER, HOLDS, MISSES = "#1f2328", "#d8dee4", "#0969da", "#bc4c00"


def draw(results: dict[str, Row]) -> str:
    shown = [
        figure
        for name in CHARTED_PARTS
        if name in results
        for figure in figures.OF_PART[name](results[name])
        if figure.target is not None
    ]
    height = TOP + LINE * len(shown) + 8
    legend = (
        "Grey is the peer, or its computed baseline. Ours is blue where it is within the tick, and orange where not."
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img"'
            f' font-family="sans-serif" font-size="12" fill="{INK}">',
            f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
            '<text x="12" y="24" font-size="15" font-weight="bold">Beside the peer: shorter is better</text>',
            f'<text x="12" y="44">{legend}</text>',
            *(_line(figure, TOP + LINE * number) for number, figure in enumerate(shown)),
            "</svg>\n",
        ]
    )


def _line(figure: Figure, top: int) -> str:
    """Each line has its own scale, so that a ratio or a target above 1 fits."""
    whole = BARS_WIDTH / max(1, figure.ratio, figure.target)
    values = f"{amount(figure.ours, figure.unit)} against {amount(figure.other, figure.unit)} ({figure.against})"
    return (
        f'<g transform="translate({BARS_LEFT} {top})">'
        f'<text x="-10" y="12" text-anchor="end">{escape(figure.what)}</text>'
        f'<rect width="{whole:.1f}" height="16" fill="{PEER}"/>'
        f'<rect y="4" width="{whole * figure.ratio:.1f}" height="8" fill="{HOLDS if figure.holds else MISSES}"/>'
        f'<rect x="{whole * figure.target - 1:.1f}" y="-1" width="2" height="18"/>'
        f'<text x="{BARS_WIDTH + 10}" y="12">{escape(values)}</text></g>'
    )
