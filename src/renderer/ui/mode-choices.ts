import { MODE_TEXTS, MODES } from '../../protocol/permissions'

export const MODE_CHOICES = MODES.map((value) => ({ value, ...MODE_TEXTS[value] }))
