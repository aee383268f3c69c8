const FINAL_TEXT = 0x81;
const [TWO_LENGTH_BYTES, EIGHT_LENGTH_BYTES] = [126, 127];

/** A server's WebSocket message (RFC 6455, 5.2) in one buffer. `ws` writes header and text apart, at more cost. */
export function textFrame(text: string): Buffer {
  const length = Buffer.byteLength(text);
  const headerBytes = length < TWO_LENGTH_BYTES ? 2 : length < 2 ** 16 ? 4 : 10;
  const frame = Buffer.allocUnsafe(headerBytes + length);
  frame[0] = FINAL_TEXT;
  frame[1] = headerBytes === 2 ? length : headerBytes === 4 ? TWO_LENGTH_BYTES : EIGHT_LENGTH_BYTES;
  if (headerBytes === 4) frame.writeUInt16BE(length, 2);
  if (headerBytes === 10) frame.writeBigUInt64BE(BigInt(length), 2);
  frame.write(text, headerBytes);
  return frame;
}
