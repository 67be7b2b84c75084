// An ordinary Go server. All that the runtime asks is that it listens on $PORT.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
)

func main() {
	log.SetFlags(0)
	http.HandleFunc("GET /orders/{number}", func(w http.ResponseWriter, r *http.Request) {
		log.Printf("looking up %q", r.PathValue("number"))
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(map[string]string{"order": r.PathValue("number")})
	})
	log.Fatal(http.ListenAndServe(":"+os.Getenv("PORT"), nil))
}
