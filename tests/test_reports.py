"""Templates, reports and TEE."""

from pathlib import Path

import pytest

from gorpy.errors import GorError, ParsingError
from gorpy.language.templates import render_template

NAMES = {"a": {"val": " X,y "}, "n": {"val": "12"}, "none": {}}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("${a.val?trim?lower_case} #{CHROM} $1 <(", "x,y #{CHROM} $1 <("),
        ('${none.val!"d"}${none.val!}${(none.val)!a.val}', "d X,y "),
        ("<#if none.val??>1<#elseif !a.val?has_content>2<#elseif n.val == 12>3<#else>4</#if>", "3"),
        ('<#if none.val?? && none.val == "x" || a.val?contains("y")>yes</#if>', "yes"),
        ('<#if n.val != "12"><#if true>1</#if><#else>2</#if><#-- <#bad> -->', "2"),
        ("<#assign m = n.val?number * 2 + 1/>${m}<#if (m > 24)>!</#if>", "25!"),
        ('<#list a.val?trim?split(",") as w>${skip("+")}${w}${skip("-", w)}</#list>${skip("+")}', "X+y+"),
        ('${a.val?replace(",", "}")}${"<${n.val}>"}', " X}y <12>"),
    ],
)
def test_templates(template, text):
    assert render_template(template, NAMES, "r.yml") == text


@pytest.mark.parametrize(
    ("template", "named"),
    [
        ("<#macro m></#macro>", "#macro"),
        ("<@m/>", "@m"),
        ("${a.val?cap_first}", "cap_first"),
        ("<#if false>${a.val?keys}</#if>", "keys"),
        ("${a.val[0]}", "not a list"),
        ("${none.val}", "none.val"),
        ("${a}", r"\.val"),
        ("<#if true>", "/#if"),
        ("${a.val", "never closed"),
        ("${a.val?number}", "X,y"),
        ('<#assign s = "ab">' + "<#assign s = s + s>" * 40, "MB"),
    ],
)
def test_the_rest_is_an_error_that_names_it(template, named):
    with pytest.raises(ParsingError, match=named):
        render_template(template, NAMES, "r.yml")


def test_reports(gor):
    Path("pns.txt").write_text("A\r\nO'B\r\n")
    Path("steps.gorq").write_text("calc ${name} pos+1 /* a note */\n")
    Path("r.yml").write_text(
        """
B:
  query: norrows ${gor("norrows 3 | group -count", "number")} | where RowNum >= ${least.val}
  other: norrows 1 | calc n listsize('<#list gor("norrows 2", "list") as x>${skip(",")}${x}</#list>')
  arguments: [{name: least, type: number, default: 01}]
C:
  query: norrows 1 | calc found if("O'B" in (${pns.val}), 1, 0)
  arguments: [{name: pns, type: pn_lists_entries}]
"""
    )
    assert gor("nor r.yml") == [["1"], ["2"]]
    assert gor("nor r.yml(other)") == [["0", "2"]]
    assert gor("nor r.yml?c&pns=pns.txt") == [["0", "1"]]
    assert gor("gorrow chr1,1 | calc a 1 | pipesteps steps.gorq(name=b)") == [["chr1", "1", "1", "2"]]
    for call, message in (
        ("::C()", "pns is missing"),
        ("(most=1)", "no argument most"),
        ("(least=x)", "must be a number"),
    ):
        with pytest.raises(ParsingError, match=message):
            gor(f"nor r.yml{call}")


@pytest.mark.parametrize("main", ["", "| top 0", "| top 5", "| write m.gor | top 0", "| join -snpsnp <(gorrow chr1,7)"])
@pytest.mark.parametrize(
    "branch", ["write b.gor", "top 3 | write b.gor", "write b.gor | top 0", "tee >(write b.gor) | top 0"]
)
def test_each_side_of_a_tee_gets_its_rows(main, branch, gor):
    source = "gorrows -p chr1:0-100000"
    assert gor(f"{source} | tee >({branch}) {main}") == gor(f"{source} {main.replace('m.gor', 'n.gor')}")
    assert len(gor("gor b.gor")) == (3 if "top 3" in branch else 100_000)
    assert "write" not in main or len(gor("gor m.gor")) == 100_000


def test_a_tee_stops_when_both_sides_have_had_enough(gor, capfd):
    assert gor("norrows 9000000000000 | tee -h >(top 2 | calc a 1) | top 1") == [["0"]]
    assert capfd.readouterr().out == "#RowNum\ta\n0\t1\n1\t1\n"


@pytest.mark.parametrize("pipe", ["tee >(throwif pos = 90000 | write b.gor)", "tee >(write b.gor) | throwif pos = 500"])
def test_a_failure_on_either_side_writes_nothing(pipe, gor, folder):
    with pytest.raises(GorError, match="THROWIF"):
        gor(f"gorrows -p chr1:0-900000 | {pipe}")
    assert list(folder.iterdir()) == []


def test_aliases_that_multiply_are_refused(gor, folder):
    levels = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    (folder / "a.yml").write_text(
        f"a0: &a0 x\n{levels}R: {{query: norrows 1, arguments: [{{name: n, default: *a12}}]}}"
    )
    with pytest.raises(GorError, match="stands for more than"):
        gor("nor a.yml::R()")
