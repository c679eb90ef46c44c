"""The real rtk, run where the only program on PATH prints a recorded text."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from tare.savers.interface import SaverFault
from tare.savers.site import Site

# rtk may ask its program several things. A flag of its own says which, and picks the answer.
_SCRIPT = """#!/bin/sh
case " $* " in
*" cat-file "*) form=type ;;
*" --stat "*) form=stat ;;
*" --no-patch "*) form=summary ;;
*" --null "* | *" -print0 "* | *" -json "* | *" --porcelain "* | *" --pretty="*) form=parsable ;;
*) form=plain ;;
esac
[ -f $form ] && /bin/cat $form
read -r status <status
exit "$status"
"""


class StandIn:
    """Runs rtk with a script in place of each program that it would call."""

    def __init__(self, site: Site, rtk: Path, programs: Iterable[str]) -> None:
        self._site, self._rtk, self._path = site, rtk, site.scratch / "stand-in"
        self._path.mkdir()
        script = site.scratch / "print-recorded"
        script.write_text(_SCRIPT)
        script.chmod(0o755)
        for name in programs:
            (self._path / name).symlink_to(script)

    def run(self, arguments: Sequence[str], forms: Mapping[str, str], status: int) -> str:
        """What rtk prints. `forms` are the recorded text, in each form that rtk may ask for."""
        with TemporaryDirectory(dir=self._site.scratch) as name:
            folder = Path(name)
            for form, text in {**forms, "status": f"{status}\n"}.items():
                (folder / form).write_text(text, encoding="utf-8", errors="replace")
            env = self._site.env | {"PATH": str(self._path)}
            limit = sum(map(len, forms.values()))
            finished = self._site.pipe([self._rtk, *arguments], env=env, cwd=folder, reads=limit)
        if finished.exit_code not in (0, status):
            raise SaverFault(f"`rtk {' '.join(arguments)}` failed: {finished.complaint()}")
        return finished.stdout + finished.stderr
