"""What the commands of LaTeX and its packages print, as macros over the few that the printer knows."""

import re

# name -> its arguments in xparse's notation, and its body. A command with an @ is the printer's own.
TEMPLATES: dict[str, tuple[str, str]] = {}
# The paper cannot redefine these, since what it makes of them is only their look.
PROTECTED = {
    "\\begin",
    "\\end",
    "\\\\",
    "\\par",
    "\\document",
    "\\abstract",
    "\\table",
    "\\figure",
    "\\thebibliography",
}


def _add(names: str, arguments: str, body: str = "", *, protected: bool = False) -> None:
    commands = [f"\\{name}" for name in names.split()]
    TEMPLATES.update(dict.fromkeys(commands, (arguments, body)))
    PROTECTED.update(commands if protected else ())


# Layout, whose lengths and counts are no figures of the paper
_add("sout xout", "m")  # Struck-out text is deleted.
_add("vspace hphantom vphantom phantom pagestyle thispagestyle tag index enlargethispage pagenumbering", "sm")
_add("bibliography bibliographystyle graphicspath hypersetup lstset linespread nocite tikzset pgfplotsset", "m")
_add("firstpage received accepted revised epsfig setstretch extracolsep newlength geometry", "m")
_add("tablewidth tablecolumns tabletypesize SetRow SetColumn stepcounter refstepcounter newcounter", "m")
_add("arrayrulecolor includegraphics documentclass captionsetup setlist pagecolor rowcolor cellcolor", "som")
_add("author address affiliation affil institute email date orcid keywords pacs ccsdesc history editor", "som")
_add("setlength addtolength addtocounter fontsize markboth setkeys settowidth", "mm")
_add("rule", "omm")
_add("columncolor", "omoo")
_add("rowcolors", "sommm")
_add("addcontentsline", "mmm")
_add("minipage", "ooom")
_add("linebreak pagebreak nolinebreak nopagebreak footnotemark", "o")
_add("maketitle today tableofcontents", "", protected=True)
_add(
    """centering raggedright raggedleft arraybackslash noindent indent smallskip medskip bigskip relax protect noexpand
    tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge rm sf tt sc sl rmfamily sffamily ttfamily
    scshape slshape selectfont displaystyle textstyle scriptstyle scriptscriptstyle big Big bigg Bigg strut
    long outer protected makeatletter makeatother xspace unskip ignorespaces nobreak allowbreak empty @empty leavevmode
    NoValue BooleanTrue BooleanFalse headrow ns ms bs lineup tabularfont 0 m ! / - @""",
    "",
)
_add("left right", "t.")
_add("titlespacing", "smmmmo")
_add("titleformat", "smo")
_add("newtheorem", "smomo")
_add("IEEEPARstart lettrine", "omm", "#2#3")
_add("hspace", "sm", " ")
_add("; : > quad qquad enspace enskip newline hfill hfil space and", "", " ")
_add(", thinspace", "", "\u2009")
_add("noalign AtBeginDocument", "m", "#1")
_add("bgroup begingroup", "", r"\@open")
_add("egroup endgroup", "", r"\@close")
_add("twocolumn", "o", "#1")
# Boxes
_add("scalebox", "mom", "{#3}")
_add("rotatebox colorbox adjustbox", "omm", "{#3}")
_add("fcolorbox", "ommm", "{#4}")
_add("resizebox", "smmm", "{#4}")
_add("parbox", "ooomm", "{#5}")
_add("raisebox", "moom", "{#4}")
_add("makebox framebox", "oom", "{#3}")
_add("makecell shortstack thead rothead hyperref smash", "som", "{#3}")
_add("mbox fbox boxed centerline llap rlap textrm textsc textsf texttt textsl url hl mathrm mathsf mathtt", "m", "{#1}")
_add(
    "mathcal mathbb mathscr mathfrak mathit overline widehat widetilde underbrace overbrace pgfmathprintnumber",
    "m",
    "{#1}",
)
_add("operatorname", "sm", "{#2}")
_add("text", "m", r"{\@text#1}")
_add("ensuremath", "m", r"{\@math#1}")
_add("texorpdfstring @firstoftwo", "mm", "#1")
_add("@secondoftwo", "mm", "#2")
_add("href hyperlink hypertarget", "omm", "{#3}")
_add("diagbox backslashbox slashbox", "omm", "{#2} {#3}")
_add("subfloat subfigure subtable", "oom", r"\par#1\par#3")
_add("subcaption", "som", r"\par#3\par")
_add("subcaptionbox", "smoom", r"\par#2\par#5")
# Emphasis
_add("bf bfseries boldmath", "", r"\@style{bold}", protected=True)
_add("it itshape em", "", r"\@style{italic}")
_add("mdseries unboldmath", "", r"\@unstyle{bold}")
_add("upshape", "", r"\@unstyle{italic}")
_add("normalfont", "", r"\@unstyle{bold}\@unstyle{italic}")
_add("fontseries", "m", r"\ifstrequal{#1}{m}{\mdseries}{\bfseries}")
_add("textbf mathbf", "m", r"{\bfseries#1}", protected=True)
_add("bm boldsymbol pmb mathbfit symbf", "m", r"{\bfseries#1}")
_add("textit emph", "m", r"{\itshape#1}")
_add("textmd textnormal textup", "m", r"{\normalfont#1}")
_add("underline uline ul uuline uwave dashuline dotuline underbar", "m", r"{\@style{underline}#1}")
_add("useunder", "mmm", r"\def#2{\@style{underline}}")
_add("color", "O{}m", r"\@colour{#1}{#2}")
_add("normalcolor", "", r"\color{black}")
_add("textcolor mathcolor", "O{}mm", r"{\color[#1]{#2}#3}")
_add("definecolor providecolor", "ommm", r"\@newcolour{#2}{#3}{#4}")
_add("colorlet", "mm", r"\@newcolour{#1}{}{#2}")
# Structure
for _level, _names in enumerate(("chapter section", "subsection", "subsubsection", "paragraph subparagraph"), 1):
    _add(_names, "som", rf"\@heading{{{_level}}}{{#1}}{{#3}}", protected=True)
_add("title", "som", r"\@front{#3}", protected=True)
_add("item", "o", r"\par#1 ", protected=True)
_add("caption", "som", r"\IfBooleanTF{#1}{\par#3\par}{\@caption{}{#3}}", protected=True)
_add("captionof", "smom", r"\@caption{#2}{#4}")
_add("tablecaption topcaption bottomcaption tabcaption", "om", r"\@caption{table}{#2}")
_add("label", "om", r"\@label{#2}", protected=True)
_add("ref", "sm", r"\@ref{}{#2}", protected=True)
_add("autoref cref Cref", "sm", r"\@ref{Table}{#2}", protected=True)
_add("eqref pageref", "sm", "[ref]", protected=True)
_add("thetable", "", r"\arabic{table}")
_add(
    "cite citep citet citealp citealt citeauthor citeyear parencite textcite autocite footcite",
    "soom",
    "[citation]",
    protected=True,
)
_add("footnote thanks footnotetext", "om", r"{\normalfont\@text{} (#2)}", protected=True)
_add("textsuperscript tnote tablenotemark tmark", "m", r"\@script{^}{#1}")
_add("textsubscript", "m", r"\@script{_}{#1}")
_add("import subimport", "smm", r"\input{#2/#3}")
_add("InputIfFileExists", "mmm", r"\input{#1}")
# Tables
_add("tabularnewline cr NN", "", r"\\")
_add("hline", "", r"\@rule", protected=True)
_add("toprule midrule bottomrule hdashline addlinespace", "o", r"\@rule", protected=True)
_add("colrule botrule tableline br mr Hline thickhline FL", "", r"\@rule")
_add("Xhline hlineB hhline", "m", r"\@rule")
_add("specialrule", "mmm", r"\@rule")
_add("ML LL", "", r"\\\@rule")
_add("cline", "m", r"\@partrule{#1}", protected=True)
_add("cmidrule", "od()m", r"\@partrule{#3}", protected=True)
_add("cdashline", "mo", r"\@partrule{#1}")
_add("Xcline clineB", "mm", r"\@partrule{#1}")
_add("multicolumn", "mmm", r"\@columns{#1}{#2}#3", protected=True)
_add("multirow", "omomom", r"\@rows{#2}{#6}", protected=True)
_add("multirowcell multirowthead", "moom", r"\@rows{#1}{#4}")
_add("centre", "mm", r"\multicolumn{#1}{c}{#2}")
_add("Block", "omd<>m", r"\@block{#2}{#4}")
_add("SetCell", "O{}m", r"\@setcell{#1}{#2}")
_add("newcolumntype", "mO{0}m", r"\@columntype{#1}{#2}{#3}")
_add("tabular", "", r"\begin{tabular}", protected=True)
_add("endtabular", "", r"\end{tabular}", protected=True)
_add("tabularx", "", r"\begin{tabularx}", protected=True)
_add("endtabularx", "", r"\end{tabularx}", protected=True)
_add("tbl TBL", "mm", r"\@caption{table}{#1}#2")
_add("processtable TABLE", "mmm", r"\@caption{table}{#1}#2\par#3")
_add("tablehead tablefirsthead", "m", r"\gdef\@tablehead{#1}")
_add("tabletail tablelasttail", "m")
_add("@tablehead", "")
_add("startdata", "", r"\@startdata")
_add("enddata", "", r"\end{@data}")
_add("colhead dcolhead", "m", "{#1}")
_add("twocolhead", "m", r"\multicolumn{2}{c}{#1}")
_add("cutinhead sidehead", "m", r"\@rule{#1}\\")
_add("nodata", "", "…")
_add("csvautotabular csvautobooktabular csvautolongtable csvautobooklongtable", "sO{}m", r"\@csv{#2}{#3}")
_add("pgfplotstabletypeset pgfplotstabletypesetfile", "O{}m", r"\@csv{precision=2,col sep=space,#1}{#2}")
_add("pgfplotstableread", "omm", r"\def#3{#2}")
_add("DTLloaddb DTLloadrawdb", "omm", r"\expandafter\def\csname data:#2\endcsname{#3}")
_add("DTLdisplaydb DTLdisplaylongdb", "om", r"\@csv{}{\csname data:#2\endcsname}")
# What only running TeX or another program would tell
_add("csvreader", "ommm", r"\@unread{the table that csvreader makes from}{#2}")
_add("DTLforeach", "sommm", r"\@unread{the rows that DTLforeach makes from}{#3}")
_add("lstinputlisting verbatiminput VerbatimInput includepdf includestandalone", "om", r"\@unread{the file}{#2}")
_add("inputminted", "omm", r"\@unread{the file}{#3}")
_add("Sexpr py fpeval inteval", "m", r"\@unread{a value that is computed as the paper is typeset}{}")
_add("pgfmathresult", "", r"\Sexpr{}")
_add("pgfmathparse pgfplotstableset", "m")
_add("pgfmathsetmacro pgfmathtruncatemacro FPeval", "mm", r"\def#1{\Sexpr{}}")
_add("ctable", "O{}mmm", r"\begin{table}\@keyedcaption{#1}\begin{tabular}{#2}#4\end{tabular}#3\end{table}")
# Conditions
_add(
    "newboolean provideboolean newbool newtoggle providetoggle boolfalse togglefalse", "m", r"\csname#1false\endcsname"
)
_add("booltrue toggletrue", "m", r"\csname#1true\endcsname")
_add("setboolean setbool settoggle", "mm", r"\csname#1#2\endcsname")
_add("iftoggle ifbool", "m", r"\ifthenelse{\boolean{#1}}")
_add("nottoggle notbool", "m", r"\ifthenelse{\not\boolean{#1}}")
_add("ifblank ifstrempty", "m", r"\ifstrequal{#1}{}")
_add("ifdef", "m", r"\ifdefined#1\expandafter\@firstoftwo\else\expandafter\@secondoftwo\fi")
_add("IfNoValueTF", "m", r"\ifstrequal{#1}{\NoValue}")
_add("IfNoValueT IfValueF", "mm", r"\IfNoValueTF{#1}{#2}{}")
_add("IfNoValueF IfValueT", "mm", r"\IfNoValueTF{#1}{}{#2}")
_add("IfValueTF", "mmm", r"\IfNoValueTF{#1}{#3}{#2}")
_add("IfBooleanTF", "m", r"\ifstrequal{#1}{\BooleanTrue}")
_add("IfBooleanT", "mm", r"\IfBooleanTF{#1}{#2}{}")
_add("IfBooleanF", "mm", r"\IfBooleanTF{#1}{}{#2}")
_add("@ifstar", "mms", r"\IfBooleanTF{#3}{#1}{#2}")
_add("NewCommandCopy LetLtxMacro", "mm", r"\let#1#2")
_add("DeclareMathOperator", "smm", r"\def#2{#3}")
# Numbers and units
_add("frac dfrac tfrac nicefrac sfrac", "mm", " {#1}/{#2}")
_add("sqrt", "om", "√(#2)")
_add("sisetup", "m", r"\@number{#1}{}")
_add("num numprint tablenum", "om", r"\@number{#1}{#2}")
_add("si unit", "om", "{#2}")
_add("SI qty", "omom", r"\@number{#1}{#2} {#4}")
_add("numrange", "omm", r"\num[#1]{#2} to \num[#1]{#3}")
_add("SIrange qtyrange", "ommm", r"\numrange[#1]{#2}{#3} {#4}")
_add("ang", "om", "#2°")
_add("second", "g", r"\IfValueTF{#1}{{#1}}{s}")  # A unit, but with an argument it is some class's mark for second best.
_add("ding", "m", "•")

# Beside those that pylatexenc lists
_SIGNS = """textminus − lt < gt > textless < textgreater > sim ~ le ≤ leq ≤ leqslant ≤ ge ≥ geq ≥ geqslant ≥ ne ≠ iff ⇔
checkmark ✓ Checkmark ✓ CheckmarkBold ✓ XSolidBrush ✗ faCheck ✓ faTimes ✗ degree ° blacktriangledown ▼ triangledown ▽
| ‖ i i percent % decibel dB minute min hour h metre m meter m gram g kilogram kg byte B hertz Hz watt W
volt V kelvin K per / nano n micro µ milli m centi c kilo k mega M giga G % %"""
SYMBOLS: dict[str, str] = dict(re.findall(r"(\S+) (\S+)", _SIGNS.replace("\n", " ")))
_ACCENTS = """' 301 ` 300 " 308 ^ 302 ~ 303 = 304 . 307 c 327 H 30b k 328 r 30a u 306 v 30c hat 302 tilde 303 bar 305
dot 307 ddot 308 vec 20d7 check 30c not 338"""
for _name, _code in re.findall(r"(\S+) (\w+)", _ACCENTS):
    _add(_name, "m", "{#1}" + chr(int(_code, 16)))

# Environments, with the arguments that they print nothing for. A table's last m holds its columns.
TABLES = dict.fromkeys(("tabular", "longtable", "longtable*", "supertabular", "xtabular", "mpsupertabular"), "om")
TABLES |= dict.fromkeys(("tblr", "longtblr", "talltblr", "booktabs", "tabu", "longtabu", "IEEEeqnarraybox"), "om")
TABLES |= dict.fromkeys(("tabular*", "tabularx", "tabulary", "xltabular", "supertabular*", "xtabular*"), "omom")
TABLES |= {"NiceTabular": "omo", "NiceTabular*": "momo", "NiceTabularX": "momo", "array": "om"}
DELUXE_TABLES = ("deluxetable", "deluxetable*", "planotable", "splitdeluxetable", "splitdeluxetable*")
ENVIRONMENTS = dict.fromkeys(("table", "figure", "sidewaystable", "sidewaysfigure", "algorithm", "algorithmic"), "o")
ENVIRONMENTS |= dict.fromkeys(("itemize", "enumerate", "description", "threeparttable", "tablenotes"), "o")
ENVIRONMENTS |= dict.fromkeys(("subfigure", "subtable", "adjustbox", "spacing", "multicols", "turn", "alignat"), "om")
ENVIRONMENTS |= {"minipage": "ooom", "wrapfigure": "omom", "wraptable": "omom", "list": "mm", "adjustwidth": "mm"}
ENVIRONMENTS |= {"SCtable": "oo", "CJK": "mm", "center": "", "document": "", "abstract": ""}
FORMULAS = ("equation", "align", "alignat", "flalign", "gather", "multline", "eqnarray", "displaymath", "IEEEeqnarray")
PICTURES = ("tikzpicture", "picture", "pspicture", "pgfpicture")
