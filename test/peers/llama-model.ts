// A GGUF of about 100 KB with which a real llama-server can judge our requests. It reads a byte a token, and answers
// everything with one word.

export const WORD = 'hello'

const WIDTH = 32
const END = '<|im_end|>'
const TOKEN_KIND = { normal: 1, unknown: 2, control: 3, byte: 6 }

const VOCABULARY = [
  ['<unk>', 'unknown'],
  ...['<s>', END, '<|im_start|>'].map((token) => [token, 'control']),
  ...['▁', WORD].map((token) => [token, 'normal']),
  ...Array.from({ length: 256 }, (_, byte) => [`<0x${Buffer.of(byte).toString('hex').toUpperCase()}>`, 'byte']),
]
const TOKENS = VOCABULARY.map(([token]) => token)

/** ChatML. It has to render tools and calls, or they would be no part of the prompt. */
const TEMPLATE = [
  `{% if tools %}<|im_start|>system\n{{ tools | tojson }}${END}{% endif %}`,
  '{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content or "" }}',
  '{% for call in message.tool_calls or [] %}<tool_call>\n{{ call.function | tojson }}\n</tool_call>{% endfor %}',
  `${END}{% endfor %}`,
  '{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}',
].join('')

const bytesOf = (array) => Buffer.from(array.buffer)
const size = (value) => bytesOf(BigUint64Array.of(BigInt(value)))
const uint = { type: 4, encode: (value) => bytesOf(Uint32Array.of(value)) }
const int = { type: 5, encode: (value) => bytesOf(Int32Array.of(value)) }
const float = { type: 6, encode: (value) => bytesOf(Float32Array.of(value)) }
const string = { type: 8, encode: (value) => Buffer.concat([size(Buffer.byteLength(value)), Buffer.from(value)]) }
const listOf = ({ type, encode }) => ({
  type: 9,
  encode: (values) => Buffer.concat([uint.encode(type), size(values.length), ...values.map(encode)]),
})

const METADATA = [
  ['general.architecture', string, 'llama'],
  ['llama.block_count', uint, 1],
  ['llama.context_length', uint, 2 ** 17],
  ['llama.embedding_length', uint, WIDTH],
  ['llama.feed_forward_length', uint, WIDTH],
  ['llama.attention.head_count', uint, 1],
  ['llama.attention.layer_norm_rms_epsilon', float, 1e-6],
  ['tokenizer.chat_template', string, TEMPLATE],
  ['tokenizer.ggml.model', string, 'llama'],
  ['tokenizer.ggml.tokens', listOf(string), TOKENS],
  ['tokenizer.ggml.token_type', listOf(int), VOCABULARY.map(([, kind]) => TOKEN_KIND[kind])],
  ['tokenizer.ggml.bos_token_id', uint, TOKENS.indexOf('<s>')],
  ['tokenizer.ggml.eos_token_id', uint, TOKENS.indexOf(END)],
]

/** A row for each token, which points along the axis that `axisOf` names, if any. */
const table = (length, axisOf) => ({
  shape: [WIDTH, TOKENS.length],
  values: TOKENS.flatMap((token) => Array.from({ length: WIDTH }, (_, axis) => (axis === axisOf(token) ? length : 0))),
})
const ones = () => ({ shape: [WIDTH], values: Array(WIDTH).fill(1) })
const faintNoise = () => ({
  shape: [WIDTH, WIDTH],
  values: Array.from({ length: WIDTH ** 2 }, () => (Math.random() - 0.5) / 1000),
})

/** The random layer is too faint to matter, so the word follows any other token, and the end follows the word. */
const weights = () => [
  ['token_embd', table(1, (token) => Number(token === WORD))],
  ['output', table(10, (token) => [WORD, END].indexOf(token))],
  ['output_norm', ones()],
  ...['attn_norm', 'ffn_norm'].map((name) => [`blk.0.${name}`, ones()]),
  ...'attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down'
    .split(' ')
    .map((name) => [`blk.0.${name}`, faintNoise()]),
]

export function tinyModel(): Buffer {
  const [version, alignment, float32] = [3, 32, 0]
  const tensors = weights()
  const parts = [Buffer.from('GGUF'), uint.encode(version), size(tensors.length), size(METADATA.length)]
  for (const [name, { type, encode }, value] of METADATA)
    parts.push(string.encode(name), uint.encode(type), encode(value))

  // Every row is a multiple of the alignment, so only the header needs padding.
  const data = []
  for (const [name, { shape, values }] of tensors) {
    parts.push(string.encode(`${name}.weight`), uint.encode(shape.length), ...shape.map(size))
    parts.push(uint.encode(float32), size(data.length * Float32Array.BYTES_PER_ELEMENT))
    data.push(...values)
  }
  const header = Buffer.concat(parts)
  const padded = Buffer.concat([header], Math.ceil(header.length / alignment) * alignment)
  return Buffer.concat([padded, bytesOf(Float32Array.from(data))])
}
