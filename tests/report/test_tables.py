from gumbelscan.report.tables.text import Table, as_csv, as_latex, as_markdown, as_terminal, number

TABLE = Table("Pigs", ["Name", "mm"], [["a|b_c *d* <i>", "1.5"], ["\\x{%}&\n", "12.0 ± 1.0"]], ["_note_ $1"])


def test_terminal_columns_line_up_without_control_characters():
    assert as_terminal([TABLE]).splitlines()[1:4] == [
        "Name                   mm",
        "a|b_c *d* <i>         1.5",
        "\\x{%}&\ufffd        12.0 ± 1.0",
    ]


def test_names_stay_text_in_markdown():
    assert as_markdown([TABLE]).splitlines()[3:] == [
        "| --- | --: |",
        r"| a\|b_c \*d\* \<i\> | 1.5 |",
        "| \\\\x{%}\\&\ufffd | 12.0 ± 1.0 |",
        "",
        r"\_note\_ \$1",
    ]


def test_names_stay_text_in_latex():
    latex = as_latex([TABLE])
    assert r"a\textbar{}b\_c *d* \textless{}i\textgreater{} & 1.5 \\" in latex
    assert r"\textbackslash{}x\{\%\}\&" in latex
    assert r"12.0 $\pm$ 1.0" in latex


def test_undefined_figures_are_blank_and_zero_has_no_minus():
    assert [number(value) for value in (None, float("nan"), -0.001)] == ["-", "-", "0.00"]
    assert as_csv([{"a": 1 / 3, "b": float("nan"), "c": "=1"}]) == b"a,b,c\n0.33333,,'=1\n"
