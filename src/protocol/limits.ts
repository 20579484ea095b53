/** The most text that one tool call hands to the model. */
export const MAX_RESULT_BYTES = 50_000
