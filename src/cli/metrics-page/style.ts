import { html } from './markup.ts';

export const style = html`
  :root {
    color-scheme: light dark;
    --page: #f6f7f9; --card: #fff; --line: #e0e4ea; --text: #1b2230; --muted: #5f6b7c;
    --bar: #6b93d6; --good: #1f8455; --bad: #d1332e; --odd: #b26a00; --live: #8456c9;
  }
  @media (prefers-color-scheme: dark) {
    :root {
      --page: #0f131a; --card: #171d27; --line: #2a3342; --text: #e4e9f1; --muted: #94a0b2;
      --bar: #557fc4; --good: #43b581; --bad: #ff6f66; --odd: #e8a93c; --live: #b48ff0;
    }
  }
  * { box-sizing: border-box; margin: 0; min-width: 0; }
  body {
    max-width: 84rem; margin: auto; padding: 2rem 1.25rem; background: var(--page); color: var(--text);
    font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere;
  }
  h1 { font-size: 1.5rem; }
  h2 { font-size: 1em; }
  p, dt, dd, footer, figcaption, summary, time, .headings { color: var(--muted); }
  footer { margin-top: 1rem; font-size: 12px; }
  dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(10rem, 1fr)); gap: .75rem; margin: 1.25rem 0; }
  dl div, main { background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
  dl div, .empty { padding: .75rem 1rem; }
  dd b { font-size: 1.4rem; color: var(--text); }
  .headings, section { display: grid; grid-template-columns: 1.1fr repeat(4, 1fr); gap: .25rem 1.75rem; padding: .7rem 1rem; }
  .headings {
    position: sticky; top: 0; z-index: 1; background: var(--card); border-radius: 8px 8px 0 0;
    box-shadow: 0 1px var(--line); font-size: 12px; font-weight: 600;
  }
  section { border-top: 1px solid var(--line); content-visibility: auto; contain-intrinsic-size: auto 5rem; }
  section p, figcaption, details { font-size: 12px; }
  svg { display: block; width: 100%; height: 36px; fill: currentColor; border-bottom: 1px solid var(--line); }
  figcaption { display: flex; flex-wrap: wrap; justify-content: end; gap: 0 .5rem; margin-top: .2rem; }
  figcaption b { color: var(--text); }
  figcaption small { display: none; font-size: inherit; }
  .measure span { margin-right: auto; }
  .success { color: var(--good); }
  .measure .success { color: var(--bar); }
  .failed, dd .failed { color: var(--bad); }
  .interrupted { color: var(--odd); }
  .skipped { color: var(--muted); }
  .running { color: var(--live); }
  .legend { display: flex; flex-wrap: wrap; gap: 0 1rem; margin-bottom: .5rem; font-size: 12px; }
  .legend span:first-child { margin-left: auto; }
  .legend i { display: inline-block; width: .7em; height: .7em; margin-right: .35em; background: currentColor; }
  details { grid-column: 1 / -1; }
  summary { cursor: pointer; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
  summary span { color: var(--text); }
  [open] summary span { display: none; }
  ul { padding: .25rem 0 0 1rem; }
  li { display: flex; gap: 1rem; padding: .15rem 0; white-space: pre-wrap; }
  time { flex: none; }
  @media (max-width: 56rem) {
    .headings { display: none; }
    section { grid-template-columns: 1fr 1fr; gap: .6rem 1rem; }
    section:first-of-type { border: 0; }
    section > div { grid-column: 1 / -1; }
    figcaption small { display: block; width: 100%; }
    li { flex-direction: column; gap: 0; }
  }
`;
