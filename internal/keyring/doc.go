// Package keyring holds the keys that Hookline generates, each sealed under
// the encryption key, and rotates the encryption key itself.
//
// The check, a value in the state bucket, says which encryption key seals. A rotation takes it through three stages:
//
//	stage    the check opens with   a copy needs   copies seal with
//	waiting  the previous key       that one       the previous key
//	moving   the next key           both           the next, once they have seen the check
//	done     the next key           that one       the next
//
// Each copy holds a lease that names the key which it was given, and the key with which it seals.
//
//   - Waiting ends once every live copy was given the next key.
//   - Values move once every live copy seals with it. Moving one twice is harmless, so a crash only repeats that.
//   - A copy that cannot open the check does not start, and stops if it runs.
//   - A copy says that the previous key can go only after it has itself found nothing under it.
package keyring
