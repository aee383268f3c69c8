// Tells a broken environment from a model's bad move.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isFault } from '../../../contract/plugin-signals.ts';

const PLUGIN_DIR = join(process.cwd(), 'plugin/');
const BROKEN =
  /^(ECONN\w+|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(HOST|NET)UNREACH|EPIPE|ENOSPC|EMFILE|UND_ERR_\w*(TIMEOUT|SOCKET)|(ERR_)?MODULE_NOT_FOUND)$/;
/** What a proxy answers for a backend that it cannot connect to. */
const BACKEND_DOWN = [502, 503, 504];

export function isEnvironmentFault(error: unknown, depth = 0): boolean {
  const { code, name, message, status, response, cause, errors, stack } = Object(error);
  const isConnectionError = BROKEN.test(String(code)) || /Connection\w*Error$/.test(Object(error).constructor?.name);
  if (isFault(error) || isConnectionError) return true;
  // What the plugin throws itself is its word to the model, even if it caught a connection error first.
  if (name === 'TypeError' && ['fetch failed', 'terminated'].includes(message)) return true;
  if (isThrownByPlugin(String(stack))) return false;
  if (name === 'TimeoutError' || BACKEND_DOWN.includes(status ?? response?.status)) return true;
  const wrapped = [cause, errors].flat().filter(Boolean);
  return depth < 10 && wrapped.some((inner) => isEnvironmentFault(inner, depth + 1));
}

/** Stricter than the rule for tools: any error of a file or a service counts, even if the plugin wrapped it. */
export function isOutage(error: unknown, depth = 0): boolean {
  const { cause, errors, syscall, status, statusCode, response, stack } = Object(error);
  const wrapped = [cause, errors].flat().filter(Boolean);
  const isFromOutside =
    syscall ||
    (status ?? statusCode ?? response?.status ?? response?.statusCode) ||
    String(stack).includes('node:internal/deps/undici');
  return (
    Boolean(isFromOutside) ||
    isEnvironmentFault(error) ||
    (depth < 10 && wrapped.some((inner) => isOutage(inner, depth + 1)))
  );
}

function isThrownByPlugin(stack: string): boolean {
  const [frame = ''] = /^ +at .*/m.exec(stack) ?? [];
  const isInPlugin = frame.includes(PLUGIN_DIR) || frame.includes(pathToFileURL(PLUGIN_DIR).href);
  return isInPlugin && !frame.includes('/node_modules/');
}
