"""The command line's own words, and options that several commands share."""

import logging
from importlib.metadata import version

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from streamfuse.cli import options, terminal
from streamfuse.cli.main import app
from streamfuse.config.job import Config
from streamfuse.config.presets import preset_names

COMMANDS = get_command(app).commands
AWKWARD = "[bold]a:smile:b[/red]:M:"


def printed(*arguments):
    return CliRunner().invoke(app, arguments, env={"COLUMNS": "400", "NO_COLOR": "1"})


@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_printed_as_it_was_written(name):
    text = printed(name, "--help").output
    for parameter in COMMANDS[name].params:
        assert (parameter.help or "") in text
        assert (parameter.metavar or "") in text


def test_the_version_and_the_presets_are_shown():
    result = printed("--version")
    assert (result.exit_code, result.output) == (0, f"streamfuse {version('streamfuse')}\n")
    line = next(x for x in printed("fuse", "--help").output.splitlines() if "--preset " in x)
    assert all(name in line for name in preset_names())


def test_a_users_text_stays_text(capsys):
    assert AWKWARD in printed("fuse", f"--{AWKWARD}").output
    assert AWKWARD in printed(AWKWARD).output
    terminal.say(AWKWARD)
    terminal._NoticeHandler().emit(logging.makeLogRecord({"msg": AWKWARD, "levelno": 20}))
    assert capsys.readouterr().err.splitlines() == [AWKWARD] * 2


def test_batch_takes_the_source_options_of_fuse():
    names = {name for parameter in COMMANDS["batch"].params for name in parameter.opts}
    assert names >= {"--fps", "--ir-fps", "--vis-fps", "--start", "--end", "--ir-crop"}


def test_flags_set_their_keys_and_the_narrower_one_wins():
    seen: list[Config] = []

    @options.takes(*options.FUSION)
    def command(*, given):
        seen.append(given.load())

    flags = [flag for group in options.FUSION for flag in group.flags]
    unset = {flag.name: flag.parameter(None).default for flag in flags}
    command(**unset | {"ir_fps": 9, "fps": 25, "balance": 0.0, "set": ["align.crop=true"]})
    (config,) = seen
    assert (config.ir.fps, config.vis.fps, config.fusion.balance) == (9, 25, 0)
    assert config.align.crop
