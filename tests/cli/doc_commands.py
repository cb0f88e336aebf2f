"""Finds the shell commands in a Markdown page, and the programs that each one starts."""

import re
import shlex
import subprocess

KEYWORDS = {"do", "done", "if", "then", "else", "fi", "sudo"}


def is_whole(command):
    done = subprocess.run(["bash", "-n"], input=command.encode(), capture_output=True)
    return not done.returncode and not done.stderr and not command.endswith("\\\n")


def commands_in(page):
    """Those of each `sh` block, and the lines after "$ " in other blocks."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page, re.M | re.S):
        assert language not in ("bash", "shell", "console"), "mark a block of commands as sh"
        if language != "sh":
            yield from re.findall(r"^\$ (.*)", block, re.M)
            continue
        command = ""
        for line in block.splitlines(keepends=True):
            command += line
            if is_whole(command):
                yield from [command.strip()] if calls_in(command) else []
                command = ""
        assert not command, f"bash can't parse: {command}"


def quoted_in(page):
    """The commands of scorch in running text and tables, but for those with placeholders."""
    prose = re.sub(r"^```.*?^```", "", page, flags=re.M | re.S)
    spans = (span.replace("\\|", "|") for span in re.findall(r"`([^`]+)`", prose))
    return [span for span in spans if re.fullmatch(r"(sudo )?scorch [a-z]+ [^A-Z…]*", span)]


def calls_in(command):
    """Each simple command as its words, without redirections and the settings before it."""
    calls = []
    for line in command.replace("\\\n", "").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        calls.append([])
        for word in lexer:
            if re.fullmatch(r"&?[<>]+&?", word):
                next(lexer)
            elif re.fullmatch(r"[|&;()]+", word):
                calls.append([])
            elif calls[-1] or not (word in KEYWORDS or re.match(r"\w+=", word)):
                calls[-1].append(word)
    return [call for call in calls if call and call[0] != "for"]


def programs_of(call):
    """Its own, and the one in the template of --profiler, and the servers that --load is for."""
    templates = [after for word, after in zip(call, call[1:]) if word == "--profiler"]
    templates += call[-2:] if "--load" in call else []
    return [call[0], *(inner[0] for template in templates for inner in calls_in(template))]
