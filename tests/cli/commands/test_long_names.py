"""Where a name must be cut, its template arguments go and its method stays."""

import html
import re

import pytest

ARGUMENTS = ", ".join(["std::basic_string<char, std::char_traits<char> >"] * 6)
NAME = f"std::_Hashtable<{ARGUMENTS}>::_M_rehash"


def test_a_table_cuts_arguments_but_data_stays_whole(scorch):
    profile = f"main;{NAME} 5\n"
    shown = re.search(r"std::_Hash.*", scorch("top", stdin=profile).text)[0]
    assert re.fullmatch(r"std::_Hashtable<std::basic_string<.*…>::_M_rehash", shown)
    assert len(shown) == 100
    assert scorch("fold", stdin=profile).text == profile
    assert scorch.json("top", stdin=profile)["rows"][0]["name"] == NAME


def test_rows_that_differ_only_in_their_arguments_show_how(scorch):
    kinds = ["int, 1", "int, 2", "long, 2"]
    profile = "".join(f"Table<{ARGUMENTS}, {kind}, {ARGUMENTS}>::add 5\n" for kind in kinds)
    shown = re.findall(r"Table<std::basic.*…(.*)….*>::add", scorch("top", stdin=profile).text)
    assert shown == kinds


def test_a_verdict_cuts_arguments(scorch, write):
    base = write("base.folded", f"main;{NAME} 1000\nmain;other 1000\n")
    new = write("new.folded", f"main;{NAME} 3000\nmain;other 1000\n")
    text = scorch("compare", base, new, status=None).text
    assert re.search(r"1\. std::_Hashtable<.*…>::_M_rehash: ", text)
    assert re.search(r"main > std::_Hashtable<.*…>::_M_rehash", text) and NAME not in text


@pytest.mark.parametrize(
    "name, columns, label",
    [
        (NAME, 36, "std::_Hashtable<std::b..>::_M_rehash"),
        (NAME, 28, ".._Hashtable<..>::_M_rehash"),
        (NAME, 12, ".._M_rehash"),
        (NAME, 8, "_M_reh.."),
        (f"Key<{ARGUMENTS}>::operator<<", 19, "Key<..>::operator<<"),
        ("app::parse(int)::{lambda(long)#2}::operator()", 20, "parse(int)::{lambd.."),
        ("<alloc::Vec<some::Item> as core::Drop>::drop", 35, "..drop"),
        ("parse_header (parser.c:120)", 20, "parse_header:120"),
        ("parse_header (parser.c:120) [app]", 11, "parse..:120"),
        ("unclosed<bracket, and more", 12, "unclosed<b.."),
    ],
)
def test_labels(scorch, name, columns, label):
    options = ["--fontsize=10", "--fontwidth=1", f"--width={20 + 3 + 10 * columns + 5}"]
    svg = scorch("flame", *options, "-o", "-", stdin=f"{name} 5\n").text
    assert label in map(html.unescape, re.findall(r"<text[^>]*>([^<]*)</text></g>", svg))
