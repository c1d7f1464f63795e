"""What LaTeX's macros print, where pylatexenc does not know or a number depends on it."""

# name -> (its arguments in pylatexenc's notation, what it prints with {N} for an argument)
MACROS: dict[str, tuple[str, str]] = {}


def _add(names: str, arguments: str, prints: str) -> None:
    MACROS.update(dict.fromkeys(names.split(), (arguments, prints)))


# Layout, whose lengths and counts are no figures of the paper
_add("label vspace hspace phantom hphantom vphantom cline hhline pagestyle thispagestyle noalign tag index", "*{", "")
_add("bibliography bibliographystyle graphicspath hypersetup captionsetup lstset sisetup linespread nocite", "{", "")
_add("color rowcolor cellcolor arrayrulecolor includegraphics usepackage documentclass lstinputlisting", "*[{", "")
_add("author address affiliation affil institute email date orcid keywords pacs ccsdesc history editor", "*[{", "")
_add("firstpage enlargethispage received accepted revised epsfig setstretch", "{", "")
_add("setlength addtolength setcounter addtocounter fontsize markboth setkeys", "{{", "")
_add("rule", "[{{", "")
_add("specialrule definecolor addcontentsline", "{{{", "")
_add("toprule midrule bottomrule addlinespace linebreak pagebreak footnotemark", "[", "")
_add("cmidrule", "[", "")
_add("maketitle today hline centering", "", "")
_add("textcolor colorbox scalebox rotatebox adjustbox", "[{{", "{2}")
_add("parbox", "[[[{{", "{4}")
_add("raisebox", "{[[{", "{3}")
_add("minipage", "[[[{", "")
_add("ding", "{", "•")
_add("resizebox", "*{{{", "{3}")
_add("multirow", "[{[{[{", "{5}")
_add("makecell shortstack thead mbox fbox hyperref", "[{", "{1}")
_add("makebox", "[[{", "{2}")
_add("textbf textit textsc texttt textsf textrm textup textsl textmd text emph underline uline", "{", "{0}")
_add("mathbf mathrm mathit mathsf mathtt mathcal boldsymbol bm", "{", "{0}")
_add("texorpdfstring", "{{", "{0}")
# References
_add("cite citep citet citealp citealt citeauthor citeyear parencite textcite autocite footcite", "*[[{", "[citation]")
_add("ref eqref autoref cref Cref pageref", "*{", "[ref]")
_add("footnote thanks footnotetext", "[{", " ({1})")
# Numbers and units
_add(", thinspace", "", "\u2009")
_add("; : quad qquad enspace newline hfill", "", " ")
_add("frac dfrac tfrac nicefrac sfrac", "{{", " {0}/{1}")
_add("num numprint si unit tablenum", "[{", "{1}")
_add("SI qty", "[{{", "{1} {2}")
_add("numrange", "[{{", "{1} to {2}")
_add("SIrange qtyrange", "[{{{", "{1} to {2} {3}")
_add("textminus", "", "−")
_add("textless", "", "<")
_add("textgreater", "", ">")
_add("sim", "", "~")
_add("cdot", "", "·")
_add("le leq leqslant", "", "≤")
_add("ge geq geqslant", "", "≥")
UNITS = {"percent": "%", "decibel": "dB", "second": "s", "minute": "min", "hour": "h", "metre": "m", "meter": "m"}
UNITS |= {
    "gram": "g",
    "kilogram": "kg",
    "byte": "B",
    "hertz": "Hz",
    "watt": "W",
    "volt": "V",
    "kelvin": "K",
    "per": "/",
}
UNITS |= {"nano": "n", "micro": "µ", "milli": "m", "centi": "c", "kilo": "k", "mega": "M", "giga": "G"}
MACROS.update({name: ("", symbol) for name, symbol in UNITS.items()})

HEADINGS = {"chapter": 1, "section": 1, "subsection": 2, "subsubsection": 3, "paragraph": 4}
# Macros that the reader handles itself, with their arguments
STRUCTURE = dict.fromkeys([*HEADINGS, "caption", "title", "tablecaption"], "*[{")
STRUCTURE |= {"auditdefine": "{", "auditcode": "{", "auditliteral": "{", "textsuperscript": "{", "textsubscript": "{"}
STRUCTURE |= {"multicolumn": "{{{", "captionof": "{[{", "processtable": "{", "item": "[", "par": ""}

TABLES = {"tabular": "[{", "tabular*": "{[{", "tabularx": "{[{", "tabulary": "{{", "longtable": "[{", "tblr": "[{"}
TABLES |= {"deluxetable": "{", "deluxetable*": "{", "NiceTabular": "{["}
ENVIRONMENTS = TABLES | {"minipage": "[[[{", "subfigure": "[{", "subtable": "[{", "multicols": "{", "adjustbox": "{"}
ENVIRONMENTS |= {"wrapfigure": "[{[{", "wraptable": "[{[{", "algorithm": "[", "algorithmic": "[", "spacing": "{"}
# pylatexenc would take a theorem's title for an option, and drop it.
THEOREMS = "theorem proposition lemma corollary definition conjecture remark proof thm prop lem cor conj rem defn"
ENVIRONMENTS |= dict.fromkeys(THEOREMS.split(), "")
