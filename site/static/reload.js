// Added by `vksteps site --serve` alone: reloads after each build, and says how a build is going.
// It needs no other file, since the first build may not have written any.
"use strict";
{
  const shown = document.currentScript.dataset.version;
  const notice = Object.assign(document.createElement("pre"), { id: "build-notice", role: "status", hidden: true });
  notice.style.cssText = `position: fixed; z-index: 9; inset: auto 1rem 1rem; max-height: 40vh; margin: 0; padding: 1rem;
    overflow: auto; border: 2px solid; border-radius: 10px; background: Canvas; color: CanvasText; white-space: pre-wrap`;
  document.body.append(notice);

  const say = (text, colour) => {
    if (notice.textContent !== text) notice.textContent = text; // else a selection in it would be lost
    notice.style.borderColor = colour;
    notice.hidden = !text;
  };

  let pollsWhileBuilding = 0; // a quick build gets no notice
  setInterval(async () => {
    const state = await fetch("/.build").then((response) => response.json()).catch(() => null);
    pollsWhileBuilding = state?.building ? pollsWhileBuilding + 1 : 0;
    if (!state) say("The server has stopped, so this page no longer follows your edits.", "gray");
    else if (state.version !== shown) location.reload();
    else if (pollsWhileBuilding > 3) say("Building… If a step never ends, mend it and save: that cancels this build.", "gray");
    else say(state.error, "crimson");
  }, 400);
}
