import { stringifyJson } from '../../contract/json.ts';

const LONGEST_VALUE = 48;

/** As in `learning_rate=0.001 lora.r=16`. A long value keeps its end, since paths and commands mostly differ there. */
export function settingsText(settings: Record<string, unknown>): string {
  return Object.entries(settings)
    .map(([key, value]) => {
      const text = (typeof value === 'string' ? value : stringifyJson(value)).trim().replace(/\s+/g, ' ');
      return `${key}=${text.length > LONGEST_VALUE ? `...${text.slice(3 - LONGEST_VALUE)}` : text}`;
    })
    .join(' ');
}
