// Shows only the cases that match the form.
(() => {
  const form = document.getElementById("search");
  const { text, marks, tags, found } = form.elements;
  const cases = [...document.querySelectorAll(".case")].map((element) => ({
    element,
    text: element.textContent.toLowerCase(),
    marks: ["", ...JSON.parse(element.dataset.marks)],
    tags: ["", ...JSON.parse(element.dataset.tags)],
  }));
  for (const tag of [...new Set(cases.flatMap((each) => each.tags))].sort().slice(1)) {
    tags.add(new Option(tag, tag));
  }

  function filter() {
    const words = text.value.toLowerCase();
    for (const each of cases) {
      const matches = each.text.includes(words) && each.marks.includes(marks.value);
      each.element.hidden = !(matches && each.tags.includes(tags.value));
    }
    found.value = `${cases.filter((each) => !each.element.hidden).length} of ${cases.length} shown`;
  }

  form.oninput = filter;
  form.onsubmit = (event) => event.preventDefault();
  filter();
})();
