#!/usr/bin/python3
"""Runs the commands of a page of the manual, and checks that they print what the page shows.

A block marked "console" has commands after "$ " or "# ", each followed by its output. Every line of that output must be
printed, in order. "..." stands for any text, and times, percentages, process ids and host names may differ.
A block after the words "Save this as `NAME`:" is written to that file.
"""
import argparse
import re
import shlex
import subprocess
import sys
import time

# These only read, so they are repeated until the event that the page waits for has come.
READING = re.compile(r"(cat|yahistory|yawatch --attach|yawatch --job) ")
VARYING = [
    (r"\.\.\.", r".*"),
    (r"\b(\d+[dhm])*\d+(\.\d)?[dhms]\b", r"[\d.dhms]+"),
    (r"\b\d+(?=% CPU)", r"\d+"),
    (r"(?<=--snooze )\d+", r"\d+"),
    (r"\b(laptop|node\d)\b", r"\S+"),
    (r" +(?=\.\.\.)", r" *"),
    (r" +", r" +"),
]
END = "end of the command"


def pattern_of(line):
    pieces = re.compile("|".join(f"(?P<v{index}>{varying})" for index, (varying, _) in enumerate(VARYING)) + "|.")
    return "".join(VARYING[int(piece.lastgroup[1:])][1] if piece.lastgroup else re.escape(piece[0]) for piece in pieces.finditer(line.strip()))


def first_missing(shown, printed):
    remaining = iter(printed)
    for line in shown:
        if line.strip() not in ("", "...") and not any(re.fullmatch(pattern_of(line), other.strip()) for other in remaining):
            return line
    return None


class Shell:
    def __init__(self, *prefix):
        self.process = subprocess.Popen([*prefix, "bash"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def run(self, command):
        """Returns the output and the exit status, which also stays in $? for the next command."""
        self.process.stdin.write(f"{{ {command}\n}} </dev/null; last=$?; printf '\\n{END} %d\\n' $last; (exit $last)\n")
        self.process.stdin.flush()
        printed = []
        for line in self.process.stdout:
            if line.startswith(END):
                return printed, int(line.split()[-1])
            printed.append(line)
        sys.exit(f"the shell has ended at: {command}")


def check(shell, command, shown):
    deadline = time.monotonic() + 120
    while True:
        printed, status = shell.run(command)
        missing = first_missing(shown, printed)
        if missing is None or not READING.match(command) or time.monotonic() > deadline:
            break
        time.sleep(0.3)
    print(f"$ {command}\n{''.join(printed)}", end="", flush=True)
    if missing is not None:
        sys.exit(f"the page shows a line that was not printed: {missing}")
    if status != 0 and not shown:
        sys.exit(f"the command has failed with status {status}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page")
    parser.add_argument("--section", action="append", help="only this one, by its heading")
    parser.add_argument("--user", help="who runs the commands after $")
    parser.add_argument("--replace", action="append", default=[], metavar="OLD=NEW")
    options = parser.parse_args()
    with open(options.page, encoding="utf-8") as file:
        text = file.read()
    if options.section:
        text = "\n".join(part for part in text.split("\n## ") if part.partition("\n")[0] in options.section)
    for replacement in options.replace:
        text = text.replace(*replacement.split("=", 1))
    shells = {"#": Shell()}
    shells["$"] = Shell("runuser", "--preserve-environment", "-u", options.user, "--") if options.user else shells["#"]
    commands = 0
    for name, kind, block in re.findall(r"(?:Save this as `([^`]+)`:\n\n)?^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
        if name:
            check(shells["#" if name.startswith("/") else "$"], f"printf %s {shlex.quote(block)} >{shlex.quote(name)}", [])
        elif kind == "console":
            for prompt, command, shown in re.findall(r"^([$#]) (.*)\n((?:(?![$#] ).*\n)*)", block, re.MULTILINE):
                check(shells[prompt], command, shown.splitlines())
                commands += 1
    if commands == 0:
        sys.exit("the page has no commands")


main()
