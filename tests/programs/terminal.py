"""terminal.py SCENE: plays a scene in an interactive shell on a real terminal, and fails if it goes wrong."""
import os
import pty
import select
import sys
import time

pid, terminal = pty.fork()
if pid == 0:
    os.execvpe("bash", ["bash", "--norc", "--noediting"], os.environ | {"PS1": "ready> ", "HISTFILE": "/dev/null"})
screen = b""


def expect(text):
    global screen
    while text.encode() not in screen:
        if not select.select([terminal], [], [], 60)[0]:
            sys.exit(f"no {text!r} in {screen!r}")
        screen += os.read(terminal, 4096)
    before, screen = screen.split(text.encode(), 1)
    return before.decode()


def press(keys):
    os.write(terminal, keys.encode())


def sees_a_terminal():
    press("""yawatch -- sh -c '[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && echo asks$((1+1)) && read -r word && echo "got $word"'\n""")
    expect("asks2\r\n")
    press("hello\n")
    expect("got hello\r\nready> ")


def ctrl_c():
    press("for i in 1 2; do yawatch --retries 3 -- sh -c 'echo began$((1+1)); exec sleep 600'; done\n")
    expect("began2")
    press("\x03")
    assert "began" not in expect("ready> ")
    press("echo status=$?\n")
    expect("status=130")


def ctrl_z():
    press("yawatch --stall 8s -- bash -c 'echo began$((1+1)); until [ -e go ]; do sleep 0.1; done; exit 7'\n")
    expect("began2")
    press("\x1a")
    expect("Stopped")
    time.sleep(9)  # the suspension that must not count
    press("fg; echo status=$?\n")
    expect("exit 7'")
    time.sleep(0.5)  # long enough for a verdict that was wrongly due
    open("go", "w").close()
    assert "yawatch:" not in expect("status=7")


expect("ready> ")
globals()[sys.argv[1]]()
press("exit\n")
os.waitpid(pid, 0)
