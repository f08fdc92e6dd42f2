// Reloads the page when the run has moved on, and puts the reader back in place.
// It polls with a script tag because a page opened from file:// may not fetch.
(() => {
  const { state, topic, revision } = document.currentScript.dataset;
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
      open: [...document.querySelectorAll("details[open]")].map((each) => each.id),
      focus: focus.closest("[id]")?.id,
      href: focus.getAttribute("href"),
    }));
  }

  function restore() {
    const place = JSON.parse(sessionStorage.getItem(key));
    if (!place) return;
    sessionStorage.removeItem(key);
    place.open.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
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
    script.onerror = () => setTimeout(poll, 1500);
    document.head.append(script);
  }

  window.follow = ({ running, revisions }) => {
    const moved = revisions[topic] > Number(revision);
    if (moved && getSelection().isCollapsed) {
      remember();
      history.scrollRestoration = "manual";
      location.reload();
    } else if (running || moved) {
      setTimeout(poll, 1500);
    }
  };

  restore();
  poll();
})();
