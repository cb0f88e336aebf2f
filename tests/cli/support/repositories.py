"""Makes git repositories with a small program whose cost each commit sets."""

import os
import shlex

import native

BUILD = f"cc -O1 -g -I{shlex.quote(str(native.PROGRAMS))} app.c -o app"

GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "A" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "a@example.org" for who in ("AUTHOR", "COMMITTER")},
}


def app(parse_ms=2, name="parse"):
    return f"""#include "spin.h"

KEEP void render(void)
{{
    spin(6);
}}

KEEP void {name}(void)
{{
    spin({parse_ms});
}}

int main(void)
{{
    render();
    {name}();
    return 0;
}}
"""


class Repository:
    def __init__(self, folder, *init_options):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-b", "main", *init_options)

    def git(self, *words):
        words = ["git", "-c", "protocol.file.allow=always", *words]
        return native.run(*words, cwd=self.folder, env=GIT_ENVIRONMENT).stdout.decode().strip()

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def commit(self, subject, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def state(self):
        """Every file, with those of .git."""
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}
