import { type Browser, chromium, type Locator, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import type { Deployment } from '../deployment/deployment.ts';
import { CHROMIUM } from '../machine/needs.ts';

export function launchChromium(...flags: string[]): Promise<Browser> {
  // No name resolves, so neither the page nor the browser can reach anything but this machine.
  return chromium.launch({
    executablePath: CHROMIUM,
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', ...flags],
  });
}

/** A page in a fresh profile. Its test fails on any error in the browser's console that is not `expected`. */
export async function newPage(browser: Browser, expected?: RegExp): Promise<Page> {
  const profile = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  profile.setDefaultTimeout(90_000);
  const page = await profile.newPage();
  const errors: string[] = [];
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(String(error.stack)));
  page.on('dialog', (dialog) => errors.push(`A script opened a dialog: ${dialog.message()}`));
  onTestFinished(async () => {
    await profile.close();
    expect(errors.filter((error) => !expected?.test(error))).toEqual([]);
  });
  return page;
}

export async function signedIn(page: Page, site: Deployment, path: string, user?: string): Promise<Page> {
  await page.goto(`${site.address.url}${path}#ticket=${(await site.api(user).ticket()).ticket}`);
  await page.getByRole('navigation', { name: 'Sections' }).waitFor();
  return page;
}

export async function shows(locator: Locator, text: string | RegExp): Promise<void> {
  await expect.poll(async () => (await locator.allTextContents()).join('\n')).toMatch(text);
}

export async function hasCount(locator: Locator, count: number): Promise<void> {
  await expect.poll(() => locator.count()).toBe(count);
}
