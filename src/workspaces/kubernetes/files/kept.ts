import { ancestorsOf } from '../../ancestors.ts';
import { type Layer, parentOf } from './layer.ts';
import type { Difference } from './listing.ts';

/**
 * The layer that makes only the kept changes. A change is left out if it would reach anything else: a file below a link
 * of the image's that stays, or the removal of a folder that holds something which stays.
 */
export function layerOf(differences: Difference[], isKept: (difference: Difference) => boolean): Layer {
  const spared = differences.filter((difference) => difference.before && !isKept(difference));
  const holding = ancestorsOf(spared);
  const needed = ancestorsOf(differences.filter((one) => one.after && isKept(one)));
  const folders = new Set(['']);
  const layer: Layer = { removed: [], entries: [] };
  for (const difference of differences) {
    const { path, before, after, entry } = difference;
    if (!folders.has(parentOf(path))) continue;
    const isHeld = before === 'folder' && after !== 'folder' && holding.has(path);
    const isMade = !isHeld && (isKept(difference) || (!before && needed.has(path)));
    if (before === 'folder' || (isMade && after === 'folder')) folders.add(path);
    if (!isMade) continue;
    if (before && before !== after) layer.removed.push({ path, kind: before });
    if (entry) layer.entries.push(entry);
  }
  layer.removed.reverse();
  return layer;
}
