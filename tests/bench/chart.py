"""The results as an SVG bar chart, in colours that suit both a light and a dark page."""

from report import TITLES, Result

WIDTH, LABEL_WIDTH, MAX_BAR_LENGTH = 720, 150, 440
HEADER_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 32, 38, 13
BLUE, GREY, TEXT_COLOUR = "#2f81f7", "#9aa3ad", "#737d89"


def render_chart(results: list[Result], size: int) -> str:
    scale = MAX_BAR_LENGTH / max(
        result.seconds[name] for result in results for name in ("mrhost", result.fastest_engine)
    )
    title = f"Seconds for {size / 1e6:,g} MB: mrhost and the fastest engine (shorter is better)"
    shapes = [f'<text x="{LABEL_WIDTH}" y="16" font-weight="bold">{title}</text>']
    for row, result in enumerate(results):
        top = HEADER_HEIGHT + row * ROW_HEIGHT
        engine = result.fastest_engine
        mrhost_seconds, engine_seconds = result.seconds["mrhost"], result.seconds[engine]
        label_position = f'x="{LABEL_WIDTH - 10}" y="{top + BAR_HEIGHT + 5}"'
        shapes += [
            f'<text {label_position} text-anchor="end">{result.workload}</text>',
            render_bar(
                top,
                mrhost_seconds * scale,
                BLUE,
                f"{mrhost_seconds:.2f} mrhost ({result.ratio:.1f}x)",
            ),
            render_bar(
                top + BAR_HEIGHT + 2,
                engine_seconds * scale,
                GREY,
                f"{engine_seconds:.2f} {TITLES[engine]}",
            ),
        ]
    height = HEADER_HEIGHT + len(results) * ROW_HEIGHT
    opening_tag = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" '
        f'fill="{TEXT_COLOUR}">'
    )
    return "\n".join([opening_tag, f"<title>{title}</title>", *shapes, "</svg>\n"])


def render_bar(top: int, length: float, colour: str, label: str) -> str:
    return (
        f'<rect x="{LABEL_WIDTH}" y="{top}" width="{length:.1f}" height="{BAR_HEIGHT}" rx="2" '
        f'fill="{colour}"/>'
        f'<text x="{LABEL_WIDTH + length + 6:.1f}" y="{top + 11}">{label}</text>'
    )
