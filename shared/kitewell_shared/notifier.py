"""A program that sends one alert. Its input is a line of JSON with `title` and `body`, and then the target.

It exits with 0 once the alert is sent, and with 3 if the target is no URL that apprise knows. With `null` as
the first line it only checks the URL.
"""

import html
import json
import os
import subprocess
import sys

_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms, System.Drawing;"
    "$icon = New-Object System.Windows.Forms.NotifyIcon;"
    "$icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true;"
    "$icon.ShowBalloonTip(10000, $env:ALERT_TITLE, $env:ALERT_BODY, 'None'); Start-Sleep 10; $icon.Dispose()"
)


def _to_desktop(title: str, body: str) -> int:
    """Show a desktop notification.

    Each of apprise's desktop plug-ins needs something that a plain installation lacks.
    """
    if sys.platform == "darwin":
        return subprocess.run(["osascript", "-e", _APPLESCRIPT, title, body]).returncode
    if sys.platform == "win32":
        command = ["powershell", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
        env = {**os.environ, "ALERT_TITLE": title, "ALERT_BODY": body}
        return subprocess.run(command, env=env, creationflags=subprocess.CREATE_NO_WINDOW).returncode

    from jeepney import DBusAddress, MessageType, new_method_call
    from jeepney.io.blocking import open_dbus_connection

    name = "org.freedesktop.Notifications"
    service = DBusAddress("/org/freedesktop/Notifications", name, name)
    arguments: tuple[object, ...] = ("Kitewell", 0, "", title, html.escape(body, quote=False), [], {}, -1)
    with open_dbus_connection("SESSION") as bus:
        reply = bus.send_and_get_reply(new_method_call(service, "Notify", "susssasa{sv}i", arguments), timeout=10)
    return int(reply.header.message_type is MessageType.error)


def _to_url(url: str, alert: dict[str, str] | None) -> int:
    import truststore

    truststore.inject_into_ssl()  # before apprise's libraries make their contexts
    import apprise

    # Without the blanks, messages would link to icons on apprise's own site.
    asset = apprise.AppriseAsset(
        app_id="Kitewell", app_desc="Kitewell", app_url="", image_url_mask="", image_url_logo=""
    )
    services = apprise.Apprise(asset=asset)
    if not services.add(url):
        return 3
    if alert is None:
        return 0
    return int(not services.notify(body=alert["body"], title=alert["title"], body_format=apprise.NotifyFormat.TEXT))


if __name__ == "__main__":
    alert, target = json.loads(sys.stdin.buffer.readline()), sys.stdin.buffer.read().decode().strip()
    sys.exit(_to_desktop(**alert) if alert and target == "desktop" else _to_url(target, alert))
