import { text } from 'node:stream/consumers';
import type { Locator, Page } from 'playwright-core';

export const link = (page: Page | Locator, name: string | RegExp) => page.getByRole('link', { name, exact: true });
export const button = (page: Page, name: string | RegExp) => page.getByRole('button', { name, exact: true });
export const rowsOf = (page: Page, name: string) => page.getByRole('table', { name }).locator('tbody tr');
export const figure = (page: Page, name: string) =>
  page.locator('figure', { has: page.getByRole('heading', { name, exact: true }) });

export async function downloaded(page: Page, control: Locator): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent('download'), control.click()]);
  return text(await download.createReadStream());
}
