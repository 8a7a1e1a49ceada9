"""Headless Chromium, driven through its DevTools pipe. It can reach 127.0.0.1 alone."""

import base64
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

import numpy as np

from testbed.cameras import wait_for

_FLAGS = [
    "--headless",
    "--no-sandbox",  # which root cannot use
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--ignore-certificate-errors",  # The tests' proxy signs its own.
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
]
_KEY_CODES = {"Enter": 13, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Screen(NamedTuple):
    width: int
    height: int
    has_touch: bool


DESKTOP = Screen(1280, 800, has_touch=False)
PHONE = Screen(390, 664, has_touch=True)
PHONE_ON_ITS_SIDE = Screen(667, 375, has_touch=True)


class Browser:
    def __init__(self, folder):
        # Chromium wants its pipes as descriptors 3 and 4.
        shell = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
        self._process = subprocess.Popen(
            [*shell, *_FLAGS, f"--user-data-dir={folder}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._numbers, self._unread, self._errors = count(1), b"", []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.__exit__(*exception)

    @contextmanager
    def profile(self, downloads):
        """A first tab with empty storage. An error in any page's script fails the block."""
        context = self.call("Target.createBrowserContext")
        saving = {"behavior": "allow", "downloadPath": str(downloads)}
        self.call("Browser.setDownloadBehavior", **saving, **context)
        self._errors.clear()
        try:
            yield Tab(self, context)
        finally:
            self.call("Target.disposeBrowserContext", **context)
        assert self._errors == []

    def call(self, method, session=None, **params):
        number = next(self._numbers)
        request = {"id": number, "method": method, "params": params, **(session or {})}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != number:
            if message.get("method") == "Runtime.exceptionThrown":
                self._errors.append(message["params"])
        assert "result" in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read(1 << 20)
            assert more, "Chromium has ended."
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


class Tab:
    """It is worked by real mouse, touch and key events, so what is covered cannot be pressed."""

    def __init__(self, browser, context):
        self._browser, self._context, self.screen = browser, context, DESKTOP
        target = browser.call("Target.createTarget", url="about:blank", newWindow=True, **context)
        self._session = browser.call("Target.attachToTarget", **target, flatten=True)
        self.call("Runtime.enable")

    def another(self):
        return Tab(self._browser, self._context)

    def call(self, method, **params):
        return self._browser.call(method, self._session, **params)

    def open(self, url, screen=DESKTOP):
        self.resize(screen)
        self._load("Page.navigate", url=url)

    def reload(self):
        self._load("Page.reload")

    def _load(self, method, **params):
        self.evaluate("window.isOld = true")
        self.call(method, **params)
        self.wait_for("!window.isOld && document.readyState == 'complete'")

    def resize(self, screen):
        self.screen = screen
        size = {"width": screen.width, "height": screen.height, "deviceScaleFactor": 1}
        self.call("Emulation.setDeviceMetricsOverride", **size, mobile=screen.has_touch)
        self.call("Emulation.setTouchEmulationEnabled", enabled=screen.has_touch)

    def set_network(self, *, offline=False, latency=0):
        self.call("Network.enable")
        unlimited = {"downloadThroughput": -1, "uploadThroughput": -1}
        conditions = {"offline": offline, "latency": 1000 * latency, **unlimited}
        self.call("Network.emulateNetworkConditions", **conditions)

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        return answer["result"].get("value")

    def wait_for(self, script):
        return wait_for(lambda: self.evaluate(script))

    def read(self, selector, member):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.{member}")

    def text(self, selector):
        """What the user can read there."""
        return self.read(selector, "innerText") if self.shows(selector) else ""

    def shows(self, selector):
        return bool(self.read(selector, "checkVisibility()"))

    def wait_for_text(self, selector, text):
        wait_for(lambda: text in self.text(selector))

    def box(self, selector):
        return self.read(selector, "getBoundingClientRect().toJSON()")

    def is_in_view(self, selector):
        """Whether all of it is on the screen, with nothing but its own parts on top."""
        left, top, right, bottom = map(self.box(selector).get, ("left", "top", "right", "bottom"))
        x, y = (left + right) / 2, (top + bottom) / 2
        return self._is_hit(selector, (left + 2, y), (right - 2, y), (x, top + 2), (x, bottom - 2))

    def _is_hit(self, selector, *places):
        return self.evaluate(f"""{np.array(places).tolist()}.every(([x, y]) =>
            document.querySelector({json.dumps(selector)}).contains(document.elementFromPoint(x, y))
        )""")

    def point(self, selector, x=0.5, y=0.5):
        box = self.box(selector)
        return np.array([box["x"] + x * box["width"], box["y"] + y * box["height"]])

    def reveal(self, selector):
        wait_for(lambda: self.shows(selector) and not self.read(selector, "disabled"))
        if not self._is_hit(selector, self.point(selector)):
            self.read(selector, "scrollIntoView({block: 'center'})")
            wait_for(lambda: self._is_hit(selector, self.point(selector)))

    def click(self, selector, x=0.5, y=0.5):
        """Or tap, on a touch screen."""
        self.reveal(selector)
        self.stroke([self.point(selector, x, y)])

    def drag(self, start, end):
        self.stroke(np.linspace(start, end, 8))

    def hover(self, place):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=place[0], y=place[1])

    def stroke(self, places):
        first, *others = points = [{"x": float(x), "y": float(y)} for x, y in places]
        if self.screen.has_touch:
            steps = [("touchStart", [first]), *(("touchMove", [each]) for each in others)]
            for kind, touches in steps:
                self.call("Input.dispatchTouchEvent", type=kind, touchPoints=touches)
            time.sleep(0.15 * bool(others))  # or the page would glide on, and swallow the next tap
            self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
            return
        steps = [("mousePressed", first), *(("mouseMoved", each) for each in others)]
        for kind, point in (*steps, ("mouseReleased", points[-1])):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def press(self, key):
        code = {"key": key, "windowsVirtualKeyCode": _KEY_CODES[key]}
        self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **code)
        self.call("Input.dispatchKeyEvent", type="keyUp", **code)

    def type(self, selector, text):
        """In place of what the field holds, and then Enter."""
        self.click(selector)
        self.read(selector, "select()")
        self.call("Input.insertText", text=text)
        self.press("Enter")

    def choose(self, selector, value):
        """For the fields whose pickers are the browser's own."""
        self.reveal(selector)
        # In one script, or the page could redraw the field between the two steps.
        self.evaluate(f"""{{
            const field = document.querySelector({json.dumps(selector)});
            field.value = {json.dumps(value)};
            field.dispatchEvent(new Event("change"));
        }}""")

    def level(self, selector, x=0.5, y=0.5):
        """The green level of a canvas or video at a place."""
        return self.evaluate(f"""{{
            const shown = document.querySelector({json.dumps(selector)});
            const context = new OffscreenCanvas(100, 100).getContext("2d");
            context.drawImage(shown, 0, 0, 100, 100);
            context.getImageData({100 * x}, {100 * y}, 1, 1).data[1];
        }}""")

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
