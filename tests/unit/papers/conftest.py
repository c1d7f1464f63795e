import pytest

from upscale_audit.papers.reading.read import read_paper

GLYPHS = {"−": 1, "ﬁ": 2}
PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G ID a EI"


def pdf_bytes(pages):
    """Each page is a list of what it draws, in order. None is a scan.

    An item is PDF's own operators, or (x, y, text) with any of a size, "upwards", "bold" and "red".
    """
    encoding = "/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[1/minus/fi]>>"
    fonts = [f"<</Type/Font/Subtype/Type1/BaseFont/{name}{encoding}>>" for name in ("Helvetica", "Helvetica-Bold")]
    kids = " ".join(f"{6 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>", *fonts]
    objects.append(f"<</Subtype/Form/BBox[0 0 1 1]/Length {len(PICTURE)}>>\nstream\n{PICTURE}\nendstream")
    for page in pages:
        stream = f"q 612 0 0 792 0 0 cm {PICTURE} Q" if page is None else "\n".join(map(drawn, page))
        resources = "/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R/B 4 0 R>>/XObject<</Picture 5 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, one in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{one}\nendobj\n"
    return f"{body}{table}trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def drawn(item):
    if isinstance(item, str):
        return item
    x, y, text, *style = item
    codes = bytes(GLYPHS.get(letter) or letter.encode("cp1252")[0] for letter in text)
    size = next((one for one in style if not isinstance(one, str)), 10)
    turn = "0 1 -1 0" if "upwards" in style else "1 0 0 1"
    font = "B" if "bold" in style else "F"
    return f"BT {int('red' in style)} 0 0 rg /{font} {size} Tf {turn} {x} {y} Tm <{codes.hex()}> Tj ET"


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
