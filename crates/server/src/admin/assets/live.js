// Keeps the parts of a page that have `data-live` up to date. Everything else works without a script.

const EVERY_MS = 2000;

/** @param {Element} part @param {Element} fresh */
function replace(part, fresh) {
  const selection = getSelection();
  const isSelected = selection?.isCollapsed === false && selection.containsNode(part, true);
  if (isSelected || part.isEqualNode(fresh)) return;
  const focused = part.querySelector("a:focus")?.getAttribute("href");
  const { scrollTop, clientHeight, scrollHeight } = document.documentElement;
  const isFollowing =
    part.querySelector(".log") && scrollTop > 0 && scrollTop + clientHeight >= scrollHeight - 2;
  const scrolled = [...part.querySelectorAll(".card")].map((card) => card.scrollLeft);
  part.replaceWith(fresh);
  fresh.querySelectorAll(".card").forEach((card, index) => (card.scrollLeft = scrolled[index] ?? 0));
  [...fresh.querySelectorAll("a")]
    .find((link) => link.getAttribute("href") === focused)
    ?.focus({ preventScroll: true });
  if (isFollowing) scrollTo(0, document.documentElement.scrollHeight);
}

/** Says whether the engine has answered. */
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10 * EVERY_MS) });
  // The session has ended, or the job is gone. The engine's own page says which.
  if (response.status === 401 || response.status === 404) location.reload();
  if (!response.ok) return false;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) replace(part, fresh);
  }
  return true;
}

async function follow() {
  while (document.querySelector("[data-live]")) {
    await new Promise((wake) => setTimeout(wake, EVERY_MS));
    if (document.hidden) continue;
    const hasAnswered = await refresh().catch(() => false);
    document.getElementById("offline")?.toggleAttribute("hidden", hasAnswered);
  }
}

void follow();
