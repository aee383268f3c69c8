import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll } from 'vitest';
import type { Deployment } from '../deployment/deployment.ts';
import { launchChromium, newPage, signedIn } from './browser.ts';

/** One Chromium for a suite. Gives what opens a page, signed in, where only errors like `expected` may be logged. */
export function consoleOf(site: Deployment): (path: string, user?: string, expected?: RegExp) => Promise<Page> {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return async (path, user, expected) => signedIn(await newPage(browser, expected), site, path, user);
}
