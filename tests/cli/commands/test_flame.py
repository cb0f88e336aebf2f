import gzip
import re
from collections import Counter
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"
XLINK = "{http://www.w3.org/1999/xlink}"
PROFILE = "main;parse;lex 300\nmain;draw 600\nmain 100\nmain;apply 180\n"


@dataclass
class Box:
    element: ElementTree.Element
    title: str
    label: str
    x: float
    y: float
    width: float
    fill: str

    @property
    def name(self):
        return self.title.rsplit(" (", 1)[0]

    @property
    def rgb(self):
        return tuple(map(int, re.findall(r"\d+", self.fill)))


class Picture:
    def __init__(self, result):
        self.source, self.stderr = result.stdout, result.stderr
        self.root = ElementTree.fromstring(self.source)
        self.boxes = [self.read_box(element) for element in self.part("frames")]
        self.captions = " ".join(text.text for text in self.part("captions").iter(SVG + "text"))

    @staticmethod
    def read_box(element):
        title, rect, text = element
        assert [child.tag for child in element] == [SVG + "title", SVG + "rect", SVG + "text"]
        place = (float(rect.get(key)) for key in ("x", "y", "width"))
        return Box(element, title.text, text.text or "", *place, rect.get("fill"))

    def part(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def __getitem__(self, name):
        (box,) = (box for box in self.boxes if box.name == name)
        return box

    @property
    def names(self):
        return [box.name for box in self.boxes[1:]]


@pytest.fixture
def flame(scorch):
    return lambda *args, stdin=PROFILE: Picture(scorch("flame", *args, stdin=stdin))


def perf_samples(event, period, count):
    return f"app 7 1.000: {period} {event}:\n\t1 work+0x1 (/app)\n\t2 main+0x2 (/app)\n\n" * count


def test_boxes_have_the_scripts_shape_and_tooltips(flame):
    picture = flame()
    assert [(box.title, box.x, box.width) for box in picture.boxes] == [
        ("all (1,180 samples, 100%)", 10, 1180),
        ("main (1,180 samples, 100.00%)", 10, 1180),
        ("apply (180 samples, 15.25%)", 10, 180),
        ("draw (600 samples, 50.85%)", 190, 600),
        ("parse (300 samples, 25.42%)", 790, 300),
        ("lex (300 samples, 25.42%)", 790, 300),
    ]
    assert picture["lex"].y == picture["parse"].y - 16 == picture["all"].y - 48
    assert picture.stderr == ""


def test_a_real_recording_has_a_box_for_each_prefix_of_its_stacks(scorch, flame, fixtures):
    recording = gzip.decompress((fixtures / "perf-script/default.txt.gz").read_bytes())
    totals = Counter()
    for stack, value in scorch("fold", stdin=recording).stacks.items():
        frames = tuple(stack.split(";"))
        for depth in range(len(frames)):
            totals[frames[: depth + 1]] += value

    picture = flame("--minwidth", 0, "--countname", "ns", stdin=recording)
    expected = [f"{stack[-1]} ({totals[stack]:,} ns" for stack in sorted(totals)]
    assert [box.title.split(" ns, ")[0] + " ns" for box in picture.boxes[1:]] == expected


@pytest.mark.threaded
def test_the_bytes_do_not_depend_on_the_run_or_the_threads(flame):
    assert flame("-j", 1).source == flame("-j", 2).source
    assert flame("--random").source != flame("--random").source
    assert flame("--random", "--hash").source == flame("--hash").source


def test_the_bytes_do_not_depend_on_the_order_of_lines(flame):
    lines = [f"main;a{i % 7};b{i % 11};c{i % 13} {1 + i % 3}\n" for i in range(500)]
    pictures = [flame("--minwidth", "5%", stdin="".join(order)) for order in (lines, lines[::-1])]
    assert pictures[0].source == pictures[1].source


def test_a_name_that_sorts_between_two_stacks_does_not_split_a_box(flame):
    assert flame(stdin="a 100\na.x 100\na;c 100\n").names == ["a", "c", "a.x"]


@pytest.mark.parametrize(
    "args, names, caption",
    [
        ([], "main apply draw parse lex", "--by function, --names short, --sort name"),
        (["--sort", "value"], "main draw parse lex apply", "widest first"),
        (["--sort", "time"], "main parse lex draw apply", "first appearance"),
        (["--reverse"], "apply main draw main lex parse main main", "above each box are its"),
        (["--flamechart"], "main parse lex draw apply", "only neighbours"),
    ],
)
def test_order_is_drawn_and_stated(flame, args, names, caption):
    picture = flame(*args)
    assert picture.names == names.split()
    assert caption in picture.captions


def test_the_captions_explain_the_picture(flame):
    captions = flame().captions
    for words in ("not a duration or a call count", "top box was running", "not time"):
        assert words in captions
    captions = flame("--by", "line", "--names", "full", "--merge-threads", "--focus", "a").captions
    for words in ("--by line", "--names full", "--merge-threads", "filtered"):
        assert words in captions


def test_a_chart_keeps_each_return_apart(flame):
    picture = flame("--flamechart", "--inverted", stdin="m;b 295\nm 295\nm;a 295\nm;b 295\n")
    assert [(box.name, box.x) for box in picture.boxes[2:]] == [("b", 10), ("a", 600), ("b", 895)]
    assert picture.part("title").text == "Flame Chart"


def test_an_icicle_hangs_from_the_top(flame):
    picture = flame("--inverted", "--subtitle", "second")
    assert float(picture.part("subtitle").get("y")) < picture["all"].y == picture["main"].y - 16
    assert picture.part("title").text == "Icicle Graph"
    assert "bottom box was running" in picture.captions


@pytest.mark.parametrize(
    "event, args, figures",
    [
        ("cpu-clock", [], "150 ms, 150 samples"),
        ("cpu-clock", ["--countname", "samples"], "150 ms, 150 samples"),
        ("cpu-clock", ["--countname", "us", "--factor", "0.001"], "150,000 us, 150 samples"),
        ("cpu-clock", ["--metric", "samples"], "150 samples"),
        ("cycles", [], "150,000,000 cycles, 150 samples"),
    ],
)
def test_periods_are_not_called_samples(flame, event, args, figures):
    picture = flame(*args, stdin=perf_samples(event, 1000000, 150))
    assert picture["work"].title == f"work ({figures}, 100.00%)"


def test_values_are_exact(flame):
    picture = flame("--format", "folded", stdin="a 9007199254740993\n")
    assert "9,007,199,254,740,993 samples" in picture["a"].title
    assert flame(stdin="a 0.1\nb 0.2\nc 0.7\n")["b"].title == "b (0.2 samples, 20.00%)"
    assert flame("--factor", 2, "--countname", "µs")["lex"].title == "lex (600 µs, 25.42%)"


def test_the_low_count_warning_goes_by_samples(flame):
    assert "low (99)" in flame(stdin=perf_samples("cycles", 1000000, 99)).stderr
    assert flame(stdin=perf_samples("cycles", 1000000, 100)).stderr == ""
    assert "low (5)" in flame(stdin="a 5\n").stderr
    assert flame("--countname", "bytes", stdin="a 5\n").stderr == ""


def test_total_sets_the_scale_unless_it_is_too_small(flame):
    picture = flame("--total", 2360)
    assert (picture["draw"].width, picture["draw"].title) == (300, "draw (600 samples, 25.42%)")
    picture = flame("--total", 100)
    assert picture["draw"].width == 600
    assert "--total 100 is ignored" in picture.stderr


def test_sizes_and_labels_follow_the_options(flame):
    sizes = "--width 138 --height 30 --fontsize 10 --fontwidth 1 --fonttype Courier".split()
    picture = flame(*sizes, stdin="abcdefgh 590\nabcde 530\nxyz 60\n")
    assert [(box.width, box.label) for box in picture.boxes] == [
        (118, "all"),
        (53, "abcde"),
        (59, "abc.."),
        (6, ""),
    ]
    assert picture["all"].y - picture["xyz"].y == 30
    assert picture.root.get("font-family").startswith("Courier,")


@pytest.mark.parametrize("width, unit", [("301", "301 px"), ("26%", "26%")])
def test_narrow_boxes_are_counted(flame, width, unit):
    picture = flame("--minwidth", width)
    assert picture.names == ["main", "draw"]
    assert f"3 boxes under {unit} (--minwidth); 40.68% of the total" in picture.captions


def test_a_very_deep_stack_is_cut_to_a_height_that_browsers_draw(scorch, flame):
    deep = ";".join(f"f{i % 7}" for i in range(100_000)) + " 300\nother 100\n"
    picture = flame(stdin=deep)
    assert float(picture.root.get("height")) < 32_767
    assert "rows 2000 to 100000; 75.00% of the total" in picture.captions
    assert "drew 1999 of 100000 rows" in picture.stderr
    assert "drew 1999" in scorch.error("flame", "--strict", stdin=deep)


def test_negative_stacks_are_left_out_with_a_warning(scorch, flame):
    picture = flame(stdin="a;b 200\na;c -50\n")
    assert [box.title for box in picture.boxes[1:]] == [
        "a (200 samples, 100.00%)",
        "b (200 samples, 100.00%)",
    ]
    assert "left out 1 stack with a negative value" in picture.stderr
    assert "1 stack with a negative value" in picture.captions
    assert "nothing to draw" in scorch.error("flame", stdin="a -5\n")


def test_a_failure_keeps_the_old_picture(scorch, write):
    old = write("out.svg", "old")
    scorch.error("flame", "-o", old, stdin="a 0\n")
    assert old.read_text() == "old"


# What flamegraph.pl gives the same names.
@pytest.mark.parametrize(
    "args, name, rgb",
    [
        ("hot", "main", (243, 179, 42)),
        ("hot --hash", "libc`malloc", (222, 112, 18)),
        ("hot --hash", "parse", (243, 149, 42)),
        ("mem", "main", (0, 228, 163)),
        ("io", "main", (126, 126, 232)),
        ("wakeup", "main", (96, 207, 207)),
        ("java", "Ljava/util/Map", (87, 234, 87)),
        ("java", "get_[i]", (62, 176, 176)),
        ("java", "Heap::grow", (179, 179, 51)),
        ("java", "read_[k]", (194, 94, 0)),
        ("js", "/app/index.js", (98, 244, 98)),
        ("js", "Builtin:sort", (100, 211, 211)),
        ("js", "main", (242, 112, 112)),
        ("perl", "Perl_run", (96, 242, 96)),
        ("blue", "main", (126, 126, 243)),
        ("purple", "main", (240, 126, 240)),
    ],
)
def test_palettes_give_the_scripts_colours(flame, args, name, rgb):
    assert flame("--colors", *args.split(), stdin=f"{name} 100\n").boxes[1].rgb == rgb


def test_marks_and_separators_steer_colour(flame):
    picture = flame("--color", "chain", stdin="sleeper_[k];-;--;waker 100\n")
    assert [box.label for box in picture.boxes] == ["all", "sleeper", "-", "--", "waker"]
    assert (picture["-"].rgb, picture["--"].rgb) == ((200, 200, 200), (160, 160, 160))
    assert picture["sleeper"].rgb[1] <= 140 and picture["waker"].rgb[1] >= 165


@pytest.mark.parametrize(
    "args, bottom",
    [
        ("", "#eeeeb0"),
        ("--colors mem", "#e0ffe0"),
        ("--colors io", "#e0e0ff"),
        ("--colors red", "#e8e8e8"),
        ("--colors mem --bgcolors blue", "#e0e0ff"),
        ("--bgcolors #12abCD", "#12abcd"),
    ],
)
def test_backgrounds(flame, args, bottom):
    assert flame(*args.split()).part("background")[-1].get("stop-color") == bottom


def test_a_consistent_palette_is_read_and_extended(scorch, flame, write, tmp_path):
    first = flame("--cp", "--random")
    assert f"lex->{first['lex'].fill}\n" in (tmp_path / "palette.map").read_text()
    assert flame("--cp", "--colors", "blue")["lex"].fill == first["lex"].fill

    saved = write("palette.map", "unused->rgb(9,9,9)\r\noperator->->rgb(1,2,3)\n")
    picture = flame("--cp", stdin="operator->;new 100\n")
    assert picture["operator->"].rgb == (1, 2, 3)
    assert saved.read_text().splitlines() == [
        f"new->{picture['new'].fill}",
        "operator->->rgb(1,2,3)",
        "unused->rgb(9,9,9)",
    ]

    saved.write_text('a->rgb(1,2,3)\nb->"/><script>\n')
    assert "palette.map: line 2" in scorch.error("flame", "--cp", stdin=PROFILE)
    assert "<script>" in saved.read_text()


def test_name_attributes(flame, write):
    path = write(
        "attributes",
        "draw\ttitle=R&D <b>\tid=one\tclass=x\tg_extra=opacity='0.5' id=\"two\"\r\n"
        'lex\thref=lex.html?a=1&b="2"&amp;c\ta_extra=xlink:title="<"\n',
    )
    picture = flame("--nameattr", path)
    assert picture["R&D <b>"].element.attrib == {"id": "two", "class": "x", "opacity": "0.5"}
    assert picture["lex"].element.tag == SVG + "a"
    assert picture["lex"].element.attrib == {
        XLINK + "href": 'lex.html?a=1&b="2"&c',
        XLINK + "title": "<",
        "target": "_top",
    }


@pytest.mark.parametrize(
    "line", ["no tab", "a\tg_extra=><script/>", 'a\tg_extra=x="1', 'a\tg_extra=svg:x="1"']
)
def test_bad_name_attributes_are_an_error(scorch, write, line):
    path = write("attributes", f"main\tid=fine\n{line}\n")
    assert "attributes: line 2: " in scorch.error("flame", "--nameattr", path, stdin=PROFILE)


def test_any_bytes_in_a_name_are_well_formed(flame):
    names = [b"<&>\"'", b"]]>", b"<!--", b"</script>", b"a\x01\x1b\x7f", b"\xff\xc0\x80"]
    names += [b"\xef\xbf\xbe", b"\xed\xa0\x80", "é日本🔥".encode()]
    stack = b";".join(names) + b" 100\n"
    shown = ["<&>\"'", "]]>", "<!--", "</script>", r"a\x01\x1b\x7f", "\ufffd" * 3]
    shown += ["\ufffd", "\ufffd" * 3, "é日本🔥"]
    assert flame(stdin=stack).names == shown
    assert flame("--minwidth", "100%", stdin=stack + b"x 1\n").names == []

    latin = flame("--encoding", "ISO-8859-1", stdin=stack)
    assert latin.source.isascii() and b'encoding="ISO-8859-1"' in latin.source
    assert latin.names == shown


def test_any_text_in_an_option_is_well_formed(flame):
    text = "R&D ]]></style>\"'}<x> --- \x01\udcff-"
    options = ["--title", "--subtitle", "--fonttype", "--countname", "--nametype", "--notes"]
    picture = flame(*(word for option in options for word in (option, text)))
    assert picture.part("title").text == "R&D ]]></style>\"'}<x> --- \\x01\ufffd-"
    assert b"<!-- NOTES: R&amp;D" in picture.source


@pytest.mark.parametrize(
    "option, value",
    [
        ("--width", "20"),
        ("--height", "1"),
        ("--fontsize", "1e300"),
        ("--fontwidth", "0"),
        ("--minwidth", "-1"),
        ("--minwidth", "%"),
        ("--colors", "pink"),
        ("--bgcolors", '#"/><x>'),
        ("--encoding", "UTF-16"),
        ("--total", "many"),
        ("--nameattr", "missing"),
    ],
)
def test_bad_values_name_their_option(scorch, option, value):
    assert option in scorch.error("flame", option, value, stdin=PROFILE)


CHANGES = "m;grew 200 400\nm;same 500 500\nm;shrank 200 100\nm;gone 100 0\n"


def test_two_values_draw_the_change(flame):
    picture = flame(stdin=CHANGES)
    assert picture.names == ["m", "grew", "same", "shrank"]
    assert picture["grew"].title == (
        "grew (400 samples, 40.00%; +20.00%)\nbefore: 200 samples\nwithout callees: +20.00%"
    )
    red, _, blue = zip(*(picture[name].rgb for name in ("grew", "same", "shrank")))
    assert red[0] > blue[0] and red[1] == blue[1] and red[2] < blue[2]
    assert "10.00% of the profile before is in stacks that vanished" in picture.captions

    negated = flame("--negate", stdin=CHANGES)["grew"]
    assert "; -20.00%)" in negated.title and negated.rgb[0] < negated.rgb[2]


def test_a_small_change_is_pale_even_if_it_is_the_largest(flame):
    rgb = flame(stdin="a 5000 5001\nb 5000 5000\n")["a"].rgb
    assert 0 < max(rgb) - min(rgb) < 10
