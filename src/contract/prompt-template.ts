/** `tasks.prompt`, cut at its placeholders: `words[0]`, `columns[0]`, `words[1]`, and so on. */
export interface Template {
  words: string[];
  columns: string[];
  problem?: string;
}

const TOKEN = /(\{\{|\}\}|\{[^{}\n]*\}|[{}])/;

export function parseTemplate(text: string): Template {
  const template: Template = { words: [''], columns: [] };
  for (const [index, piece] of text.split(TOKEN).entries()) {
    const isToken = index % 2 === 1;
    const column = piece.slice(1, -1).trim();
    if (!isToken || piece === '{{' || piece === '}}') {
      template.words[template.columns.length] += isToken ? piece.charAt(0) : piece;
    } else if (column) {
      template.columns.push(column);
      template.words.push('');
    } else {
      template.problem ??= `"${piece}" names no column. To serve a brace, write it twice, as in \\boxed{{}}.`;
    }
  }
  return template;
}

/** An empty value takes the blank space beside it along, so that a task with no passage starts with its question. */
export function fillTemplate({ words }: Template, values: string[]): string {
  let text = words[0] ?? '';
  for (const [index, value] of values.entries()) {
    const after = words[index + 1] ?? '';
    if (value || after.trim()) text += value + after;
    else if (index === values.length - 1) text = text.trimEnd();
    else if (/\S$/.test(text)) text += after;
  }
  return text;
}
