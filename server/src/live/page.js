// The address's fragment, #POOL/ENV, says what is drawn, so a view can be bookmarked and shared.

const LIST_PERIOD_MS = 1000;
const FRAME_PERIOD_MS = 100;
const PATIENCE_MS = 10000;

const element = (id) => document.getElementById(id);
const count = (number) => Math.round(number).toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const age = (seconds) =>
  seconds < 120 ? `${count(seconds)} s` : seconds < 7200 ? `${count(seconds / 60)} min` : `${count(seconds / 3600)} h`;

/** By number: each pool as last listed, with its row of the table. */
let pools = new Map();

function chosen() {
  const [, number, env] = location.hash.match(/^#(\d+)\/(\d+)$/) ?? [];
  return number ? { number: Number(number), env: Number(env) } : { number: pools.keys().next().value, env: 0 };
}

async function get(path) {
  // Not a relative address, which fetch refuses if the page's own holds a password.
  const response = await fetch(location.origin + location.pathname + path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function addRow(number) {
  const row = element("pools").insertRow();
  const link = Object.assign(document.createElement("a"), { href: `#${number}/0`, textContent: number });
  row.insertCell().append(link);
  for (const kind of ["", "number", "number", "number", "number", ""]) row.insertCell().className = kind;
  row.onclick = () => (location.hash = link.hash);
  return row;
}

async function showPools() {
  const before = pools;
  const listed = await (await get("pools")).json();
  pools = new Map();
  let environments = 0;
  let totalRate = 0;
  for (const pool of listed) {
    const known = before.get(pool.number);
    const since = known?.seconds < pool.seconds ? known : { env_steps: 0, seconds: 0 };
    const rate = (pool.env_steps - since.env_steps) / (pool.seconds - since.seconds);
    const row = known?.row ?? addRow(pool.number);
    const cells = [pool.env_id, count(pool.num_envs), count(rate), count(pool.env_steps), age(pool.seconds), pool.client];
    cells.forEach((text, index) => (row.cells[index + 1].textContent = text));
    pools.set(pool.number, { ...pool, row });
    environments += pool.num_envs;
    totalRate += rate;
  }
  for (const [number, { row }] of before) if (!pools.has(number)) row.remove();
  element("summary").textContent = pools.size
    ? `${counted(pools.size, "pool")}, ${counted(environments, "environment")}, ${count(totalRate)} steps/s`
    : "No pool is open. Start a trainer, and it appears here.";
  showChoice();
}

function showChoice() {
  const { number, env } = chosen();
  const pool = pools.get(number);
  for (const other of pools.values()) other.row.ariaCurrent = other === pool;
  element("viewer").hidden = number === undefined;
  element("title").textContent = pool ? `Pool ${number}: ${pool.env_id}` : `Pool ${number}`;
  element("env").max = pool ? pool.num_envs - 1 : 0;
  if (document.activeElement !== element("env")) element("env").value = env;
}

async function showFrame() {
  const { number, env } = chosen();
  if (number === undefined || element("pause").checked) return;
  element("frame").innerHTML = await (await get(`pools/${number}/${env}.svg`)).text();
  element("problem").textContent = "";
}

/** One request at a time, and none while the tab is hidden. */
async function repeat(show, periodMs, status) {
  for (;;) {
    if (!document.hidden) {
      await show().catch((error) => {
        element(status).textContent = error.name === "Error" ? error.message : "The server does not answer.";
      });
    }
    await new Promise((resolve) => setTimeout(resolve, periodMs));
  }
}

element("env").oninput = ({ target }) => {
  if (/^\d+$/.test(target.value)) location.replace(`#${chosen().number}/${target.valueAsNumber}`);
};
onhashchange = () => {
  element("pause").checked = false;
  showChoice();
};
repeat(showPools, LIST_PERIOD_MS, "summary");
repeat(showFrame, FRAME_PERIOD_MS, "problem");
