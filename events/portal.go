package events

// LinkTokenPrefix begins the text of a portal link's token.
const LinkTokenPrefix = "hl_link_"

// Portal says how the pages of a portal link look, and which sites may hold them. The zero value has no brand and allows no site.
type Portal struct {
	// Name is the company's.
	Name    string `json:"name" required:"false"`
	LogoURL string `json:"logoUrl" required:"false"`
	// AccentColor is written like #0a7d55.
	AccentColor string `json:"accentColor" required:"false"`
	// AllowedOrigins may frame a link's pages, and call the API from a browser. A host may begin with "*.".
	AllowedOrigins []string `json:"allowedOrigins" required:"false"`
	// HidePolicy leaves policies and contracts out of a link's pages.
	HidePolicy bool `json:"hidePolicy" required:"false"`
	// PublicURL is the origin at which customers reach the server. Without it, a link has the one at which it was asked for.
	PublicURL string `json:"publicUrl,omitempty"`
}
