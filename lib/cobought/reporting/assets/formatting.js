// Format numbers and sentences for display.

const MIN_WHOLE_NUMBER = 100; // from this magnitude, decimals are omitted
const NUMBER_DIGITS = 3;
const PERCENT_DIGITS = 2;
const INTEGER_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** Round to an integer with thousands separators. Null gives an empty string. */
function formatCount(count) {
  return count === null ? "" : INTEGER_FORMAT.format(count);
}

/** Format a count with its noun: "1 basket" or "2 baskets". */
function formatQuantity(count, singularNoun) {
  const noun = count === 1 ? singularNoun : `${singularNoun}s`;
  return `${formatCount(count)} ${noun}`;
}

function formatPercent(fraction) {
  if (!Number.isFinite(fraction)) return "none";
  return `${roundToSignificantDigits(fraction * 100, PERCENT_DIGITS)}%`;
}

/** Format the value of a measure, which may be null, NaN or infinite. */
function formatNumber(value) {
  if (value === null || Number.isNaN(value)) return "undefined";
  if (!Number.isFinite(value)) return "infinite";
  if (Math.abs(value) >= MIN_WHOLE_NUMBER) return formatCount(value);
  return String(roundToSignificantDigits(value, NUMBER_DIGITS));
}

function roundToSignificantDigits(value, digitCount) {
  return Number(value.toPrecision(digitCount));
}

/** Join the sentences that are not empty. */
function joinSentences(sentences) {
  return sentences.filter(Boolean).join(" ");
}
