// Reloads the page when the run has moved on, and puts the reader back in place.
// It polls with a script tag because a page opened from file:// may not fetch.
(() => {
  const { state, topic, revision } = document.currentScript.dataset;
  const SILENCE = 15_000;
  const key = `place ${location.pathname}`;

  function remember() {
    // Sections above the reader grow, so the place is an element and its offset, not a scroll position.
    const marks = [...document.querySelectorAll("main [id]")];
    const mark = marks.find((each) => each.offsetHeight && each.getBoundingClientRect().top >= 0);
    const last = mark ?? marks.findLast((each) => each.offsetHeight);
    const focus = document.activeElement;
    sessionStorage.setItem(key, JSON.stringify({
      mark: scrollY ? last?.id : null,
      top: last?.getBoundingClientRect().top,
      open: Object.fromEntries([...document.querySelectorAll("details")].map((each) => [each.id, each.open])),
      focus: focus.closest("[id]")?.id,
      href: focus.getAttribute("href"),
    }));
  }

  function restore() {
    const place = JSON.parse(sessionStorage.getItem(key));
    if (!place) return;
    sessionStorage.removeItem(key);
    for (const each of document.querySelectorAll("details")) each.open = place.open[each.id] ?? each.open;
    const controls = [...(document.getElementById(place.focus)?.querySelectorAll("a, summary") ?? [])];
    controls.find((each) => each.getAttribute("href") === place.href)?.focus({ preventScroll: true });
    const mark = document.getElementById(place.mark);
    if (mark) scrollBy(0, mark.getBoundingClientRect().top - place.top);
    addEventListener("pageshow", () => setTimeout(() => (history.scrollRestoration = "auto")));
  }

  function poll() {
    const script = document.createElement("script");
    script.src = `${state}?${Date.now()}`;
    script.onload = () => script.remove();
    script.onerror = () => {
      script.remove();
      setTimeout(poll, 1500);
    };
    document.head.append(script);
  }

  // A live run writes a new `beat` every two seconds. Once one has been seen to change, only our own clock counts.
  let lastBeat, heard;
  function showLife(beat) {
    if (beat !== lastBeat) heard = lastBeat === undefined || !beat ? beat * 1000 : Date.now();
    lastBeat = beat;
    const warning = document.getElementById("dead");
    if (!warning) return;
    warning.hidden = Date.now() - heard < SILENCE;
    document.getElementById("status").hidden = !warning.hidden;
  }

  // A stopped run has no beat. It is still watched, as it may be resumed.
  window.follow = ({ beat, revisions }) => {
    if (revisions[topic] > Number(revision) && getSelection().isCollapsed) {
      remember();
      history.scrollRestoration = "manual";
      location.reload();
      return;
    }
    if (beat !== null) showLife(beat);
    setTimeout(poll, 1500);
  };

  restore();
  if (topic) poll();
})();
