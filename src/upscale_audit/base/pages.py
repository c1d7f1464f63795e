"""Self-contained HTML pages. Every value is escaped."""

import jinja2


def render(template: str, **values: object) -> str:
    """Render `template`, a path inside the package. Each page extends base/base.html."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("upscale_audit", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
