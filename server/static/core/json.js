// JSON that keeps integers above 2^53 whole, so that what a person approves is what was asked.
function keepDigits(_, value, context) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
  return isRounded ? JSON.rawJSON(context.source) : value;
}

export const parseJson = text => JSON.parse(text, /\d{16}/.test(text) ? keepDigits : undefined);

export const isRecord = value =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
