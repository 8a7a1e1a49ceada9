import pytest

from streamfuse.frame import Frame
from streamfuse.pipeline.live import Live, fuse_live
from streamfuse.prepare.thermal import ThermalDecoder
from streamfuse.sample import Sample
from streamfuse.sinks.window import Window, pygame
from testbed.cameras import FakeCamera, Watcher, quick_config
from tests.clips import flat

SAMPLE = Sample(
    thermal=ThermalDecoder()(Frame(0, flat(200))),
    visible=Frame(0, flat(60)),
    picture=Frame(0, flat(120)),
)


@pytest.fixture(autouse=True)
def offscreen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")


def press(*keys):
    for key in keys:
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key))


def levels(window, *keys):
    press(*keys)
    window.write_sample(SAMPLE)
    surface = pygame.display.get_surface()
    return [surface.get_at((x * surface.width // 4, surface.height // 2)).r for x in (1, 3)]


@pytest.mark.parametrize("fullscreen", [False, True])
def test_keys_switch_the_view_and_work_the_controls(fullscreen):
    watcher = Watcher()
    with Live(FakeCamera(), FakeCamera(), watcher, config=quick_config()) as live:
        watcher.wait_for_fusion()
        window = Window(live, fullscreen=fullscreen)
        window.open(FakeCamera())
        assert pygame.display.is_fullscreen() == fullscreen
        seen = [level for key in range(5) for level in levels(window, pygame.K_1 + key)]
        assert seen == pytest.approx([120, 120, 200, 200, 60, 60, 200, 60, 200, 60], abs=3)
        levels(window, pygame.K_PLUS, pygame.K_c, pygame.K_LEFT)
        window.close(finished=True)
        status = live.status()
    assert (status["balance"], status["colour"]) == (0.55, "grey")
    assert status["alignment"]["nudged"]


@pytest.mark.parametrize(("key", "presses"), [(pygame.K_u, 2), (pygame.K_r, 1)])
def test_u_takes_back_one_nudge_and_r_all(key, presses):
    watcher = Watcher()
    with Live(FakeCamera(), FakeCamera(), watcher, config=quick_config()) as live:
        watcher.wait_for_fusion()
        window = Window(live, fullscreen=False)
        window.open(FakeCamera())
        levels(window, pygame.K_LEFT, pygame.K_UP)
        for _ in range(presses):
            assert live.status()["alignment"]["nudged"]
            levels(window, key)
        window.close(finished=True)
        assert not live.status()["alignment"]["nudged"]


def test_q_ends_the_run(monkeypatch):
    plain = Window.write_sample

    def show(window, sample):
        plain(window, sample)
        press(pygame.K_q) if sample.visible and sample.thermal else None

    monkeypatch.setattr(Window, "write_sample", show)
    config = quick_config(window=True, live={"duration": 86400})
    assert fuse_live(FakeCamera(), FakeCamera(), config=config).status == "done"
