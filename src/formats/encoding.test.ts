import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { decodeText, encodingOf } from './encoding.ts';

const table = (row: string) => `question,answer\n${row}\n`;

test.each([
  ['euc-kr', table('바다는 무슨 색입니까?,파란색')],
  ['shift_jis', table('海は何色ですか？,青')],
  ['euc-jp', table('海は何色ですか？,青')],
  ['big5', table('請問海是什麼顏色的？,藍色')],
  ['gbk', table('海是什么颜色的？,蓝色')],
  ['gbk', table('加法,2')],
  ['gbk', table('What is Ann’s age?,2')],
  ['gbk', 'name: sums\nversion: 1.0.0\ndescription: 计算\n'],
  ['gb18030', table('请问这个表情😀是什么意思？,高兴')],
  ['windows-1252', table('Léa a 3 pommes à 2 € pièce. Combien ?,6')],
  ['utf-16le', table('What is 1 + 1?,2')],
  ['utf-16be', `{"prompt": "${'海是什么颜色的'.repeat(200)}"}`],
  ['utf-16', '问题\n海是什么颜色的'],
] as const)('a short text in %s is read (%#)', (encoding, text) => {
  expect(decodeText(iconv.encode(text, encoding), 'a.csv')).toBe(text);
});

test('a declared encoding replaces the guess, and leaves UTF-8 alone', () => {
  const text = table('Сколько будет два плюс два?,4');
  expect(encodingOf(iconv.encode(text, 'windows-1251'), 'Windows-1251')).toBe('windows-1251');
  expect(encodingOf(Buffer.from(text), 'windows-1251')).toBe('utf-8');
});

test('UTF-16 is read in both byte orders, and refused where it is damaged', () => {
  const bytes = iconv.encode(table('What colour is the 海?,blue'), 'utf-16be', { addBOM: true });
  expect(decodeText(bytes, 'a.csv')).toBe(table('What colour is the 海?,blue'));
  const withHalfAPair = Buffer.concat([bytes, Buffer.from([0xd8, 0x00, 0x00, 0x61])]);
  expect(() => decodeText(withHalfAPair, 'a.csv')).toThrow('a.csv:3: this is not UTF-16');
});
