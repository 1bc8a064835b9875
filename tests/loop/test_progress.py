from spatial_memory.loop.progress import Progress, Within


def test_new_bars_leave_the_finished_ones_on_the_screen(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    display = Progress(None)
    with display.bar("learning", 1) as one, display.bar("evaluating", 1) as other:
        one.advance(1)
        other.advance(0)
    assert "accuracy 100.0%" in capsys.readouterr().err
    with Within(display, "fold 2", keep=True).bar("learning", 1):
        pass
    shown, cursor_up = capsys.readouterr().err, "\x1b[1A"
    assert "fold 2: learning" in shown and cursor_up not in shown
