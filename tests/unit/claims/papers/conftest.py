import pytest

from upscale_audit.claims.papers.read import read_paper

GLYPHS = {"−": 1, "ﬁ": 2}


def pdf_bytes(pages):
    """Each page is a list of (x, y, text), with a size and "upwards" if wanted, drawn in that order. None is a scan."""
    font = (
        "/Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[1/minus/fi]>>"
    )
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>", f"<<{font}>>"]
    for page in pages:
        stream = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q" if page is None else ""
        for x, y, text, *style in page or []:
            codes = bytes(GLYPHS.get(letter) or letter.encode("cp1252")[0] for letter in text)
            turn = "0 1 -1 0" if "upwards" in style else "1 0 0 1"
            stream += f"BT /F {style[0] if style else 10} Tf {turn} {x} {y} Tm <{codes.hex()}> Tj ET\n"
        resources = "/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, one in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{one}\nendobj\n"
    return f"{body}{table}trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = pdf_bytes(content) if isinstance(content, list) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda name, content: read_paper(write(name, content))
