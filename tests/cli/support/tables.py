"""scorch's own tables, as its help gives them, so that tests cover new rows by themselves."""

import re


def command_names(scorch):
    listing = scorch("--help").text.split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.MULTILINE)


def long_options(scorch, command):
    heads = re.findall(r"^  (?:-\w, )?(--[\w-]+(?:, --[\w-]+)?)", scorch(command, "-h").text, re.M)
    return [name for head in heads for name in head.split(", ")]


def written_formats(scorch):
    return scorch.error("convert", "--to", "?").split("scorch writes: ")[1].strip().split(", ")
