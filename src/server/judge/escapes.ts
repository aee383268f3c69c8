// Judges write LaTeX in their reasons, and often do not escape it for JSON.

/** The commands that JSON would take for a line break, a carriage return or a tab, followed by some letters. */
const COMMANDS = new Set(
  `nabla natural ncong ne nearrow neg neq newcommand newline nexists ngeq ngeqslant ngtr ni nleftarrow nleq nleqslant
  nless nmid noindent nolimits nonumber norm not notin nparallel nrightarrow nsim nsubset nsubseteq nsupseteq nu nwarrow
  rangle rank rbrace rbrack rceil ref rfloor rho right rightarrow rightharpoonup rightleftharpoons rm root rparen rtimes
  rule rvert rVert
  tag tan tanh tau tbinom text textbf textcolor textit textnormal textrm textsf textstyle texttt tfrac therefore theta
  thickapprox thinspace tilde times tiny to top tr triangle triangledown triangleleft triangleq triangleright
  tt`.split(/\s+/),
);

const BACKSLASH = /\\(["\\/]|u[\da-fA-F]{4}|[a-zA-Z]*)/g;

/**
 * A reason ends at the quotation mark that the rest of a verdict follows. It never spans one of a verdict's keys, or
 * else a verdict that the policy left open could swallow the judge's own.
 */
const REASON =
  /("reason"\s*:\s*")((?:(?!"(?:criteria|reason|score)"\s*:).)*?)(?="\s*(?:,\s*"(?:name|score)"\s*:|\}\s*(?:,\s*\{\s*"|\]\s*\}\s*$)))/gs;

/** Doubles each backslash that is no JSON escape, or that starts a LaTeX command. */
export function escapeLatex(text: string): string {
  return text.replace(BACKSLASH, (whole, after: string) => (isJsonEscape(after) ? whole : `\\${whole}`));
}

/** Escapes the reasons in a verdict: their LaTeX, and also their bare quotation marks and line breaks. */
export function escapeReasons(text: string): string {
  const escapeBare = (found: string) => (found.length > 1 ? found : JSON.stringify(found).slice(1, -1));
  return text.replace(
    REASON,
    (_, opening: string, reason: string) => opening + escapeLatex(reason).replace(/\\.|["\n\r\t]/g, escapeBare),
  );
}

function isJsonEscape(after: string): boolean {
  // Nobody means a backspace or a form feed before a letter, as in \boxed and \frac.
  if (/^[bf]./.test(after)) return false;
  return /^(["\\/bfnrt]|u[\da-fA-F]{4})/.test(after) && !COMMANDS.has(after);
}
