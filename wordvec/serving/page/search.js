// The page's address holds the whole search, so it can be shared: q or like, and where.
// Documents' text reaches the page only through textContent and append, so it stays text.

const TYPING_PAUSE = 120; // milliseconds
const HITS_A_PAGE = 10;
const MOST_HITS = 1000;

const element = (id) => document.getElementById(id);
const box = element("query");
const list = element("hits");

let about = null; // what /about said of the collection
let underWay = new AbortController();
let typing = null;
let composing = false;

const address = () => new URLSearchParams(location.search);

async function ask(path, signal) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const reply = await fetch(path, { headers, signal });
  const needsToken = reply.status === 401;
  element("sign-in").hidden = !needsToken;
  element("search").hidden = needsToken;
  if (needsToken) {
    element("token").focus();
    throw new Error(token ? "That is not the token." : "");
  }
  if (reply.ok) return reply.json();
  const refusal = await reply.json().catch(() => null);
  throw new Error(refusal?.error?.message ?? `The service answered ${reply.status}.`);
}

async function search(top = HITS_A_PAGE) {
  underWay.abort();
  const { signal } = (underWay = new AbortController());
  const asked = address();
  const query = asked.get("q") ?? "";
  document.title = query ? `${query} – Search` : "Search";
  try {
    if (!about) await learnAboutTheCollection(signal);
    if (!query.trim() && !asked.has("like")) {
      return show([], `${about.documents.toLocaleString("en")} documents`, top);
    }
    const request = address();
    request.set("top", top);
    request.set("complete", true);
    request.set("text", about.unit !== "document");
    const reply = await ask(`search?${request}`, signal);
    if (reply.generation !== about.generation) await learnAboutTheCollection(signal);
    show(reply.hits, summary(asked, reply), top);
  } catch (error) {
    const isLost = error instanceof TypeError;
    if (!signal.aborted) show([], isLost ? "The service cannot be reached." : error.message, top);
  }
}

function summary(asked, { hits, searched }) {
  if (!hits.length) return "No results.";
  if (asked.has("like")) return `Documents like ${asked.get("like")}`;
  if (searched !== asked.get("q")) return `Results for ${searched}`;
  return hits.length === 1 ? "1 result" : `The best ${hits.length} results`;
}

async function learnAboutTheCollection(signal) {
  about = await ask("about", signal);
  drawFilters();
}

function drawFilters() {
  const chosen = new Map(
    address().getAll("where").map((condition) => condition.split(/=(.*)/s, 2)),
  );
  const filters = new Map(Object.entries(about.filters));
  for (const [column, value] of chosen) {
    filters.set(column, [...new Set([...(filters.get(column) ?? []), value])]);
  }
  const labels = [...filters].map(([column, values]) => {
    const select = document.createElement("select");
    select.append(new Option("any", ""));
    for (const value of values) {
      select.append(new Option(value, `${column}=${value}`, false, value === chosen.get(column)));
    }
    const label = document.createElement("label");
    label.append(column, select);
    return label;
  });
  element("filters").replaceChildren(...labels);
}

function show(hits, status, top) {
  element("status").textContent = status;
  list.replaceChildren(...hits.map(drawHit));
  element("more").hidden = hits.length < top || top >= MOST_HITS;
}

function drawHit(hit) {
  const item = element("hit").content.firstElementChild.cloneNode(true);
  const heading = item.querySelector("h2 a");
  heading.textContent = hit.title || hit.id;
  if (hit.link) heading.href = hit.link;

  const values = Object.keys(about.filters).flatMap((column) => hit.columns[column] ?? []);
  item.querySelector(".facts").textContent = [...(hit.title ? [hit.id] : []), ...values].join(" · ");

  const snippet = item.querySelector(".snippet");
  const characters = Array.from(hit.snippet); // marks count code points
  let done = 0;
  for (const [start, end] of hit.marks) {
    const mark = document.createElement("mark");
    mark.textContent = characters.slice(start, end).join("");
    snippet.append(characters.slice(done, start).join(""), mark);
    done = end;
  }
  snippet.append(characters.slice(done).join(""));

  const passage = hit.columns[about.text_column];
  item.querySelector("details").hidden = !passage;
  item.querySelector("details p").textContent = passage ?? "";
  item.querySelector(".like").href = `?${withFilters({ like: hit.id })}`;
  return item;
}

function withFilters(what) {
  const parameters = new URLSearchParams(what);
  for (const select of element("filters").querySelectorAll("select")) {
    if (select.value) parameters.append("where", select.value);
  }
  return parameters;
}

function go(parameters, { remember }) {
  clearTimeout(typing);
  history[remember ? "pushState" : "replaceState"](null, "", `?${parameters}`);
  search();
}

function searchForTheBox() {
  go(withFilters(box.value ? { q: box.value } : {}), { remember: address().has("like") });
}

function searchSoon() {
  clearTimeout(typing);
  if (!composing) typing = setTimeout(searchForTheBox, TYPING_PAUSE);
}

function followTheAddress() {
  box.value = address().get("q") ?? "";
  if (about) drawFilters();
  return search();
}

// While an input method composes a word, the box holds its letters, and the keys are its own.
box.addEventListener("compositionstart", () => {
  composing = true;
  clearTimeout(typing);
});
box.addEventListener("compositionend", () => {
  composing = false;
  searchSoon();
});
box.addEventListener("input", searchSoon);

element("search").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!composing) searchForTheBox();
});

element("filters").addEventListener("change", () => {
  const like = address().get("like");
  go(withFilters(like === null ? { q: box.value } : { like }), { remember: true });
});

element("more").addEventListener("click", async () => {
  const shown = list.children.length;
  await search(shown + HITS_A_PAGE);
  list.children[shown]?.focus();
});

element("sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", element("token").value.trim());
  await followTheAddress();
  box.focus();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const items = [...list.children];
  const at = items.indexOf(target.closest("li"));
  if (key === "/" && !target.matches("input")) {
    box.focus();
    box.select();
  } else if (key === "ArrowDown" && (target === box || at >= 0)) {
    items[at + 1]?.focus();
  } else if (key === "ArrowUp" && at >= 0) {
    (items[at - 1] ?? box).focus();
  } else if (key === "Enter" && target.matches("li")) {
    target.querySelector("h2 a[href], details:not([hidden]) summary")?.click();
  } else {
    return;
  }
  event.preventDefault();
});

window.addEventListener("popstate", followTheAddress);
followTheAddress();
