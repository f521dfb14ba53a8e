package fleet

import (
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/apikey"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/runtime/config"
)

var testKey = apikey.Key{ID: "id", Name: "test", KeyLimits: api.KeyLimits{DiskBytes: 1 << 30}}

// withoutRunner returns a fleet that can do all that needs no sandbox.
func withoutRunner(t *testing.T) *Fleet {
	return &Fleet{
		ctx: t.Context(), dir: t.TempDir(), config: func() *config.Config { return &config.Config{} },
		accounts: map[string]*account{}, builds: map[string]*Build{}, uploads: map[string]*upload{},
	}
}

func numberedTags(count int) (tags []string) {
	for i := range count {
		tags = append(tags, fmt.Sprint("v", i))
	}
	return tags
}

func TestTagsCannotMultiplyALargeRecipe(t *testing.T) {
	f, ctx := withoutRunner(t), t.Context()
	_, err := f.NewBuild(ctx, testKey, "app", numberedTags(maxNewTags+1), Size{})
	testenv.Fails(t, err, "up to 100 tags")

	c, err := f.catalogOf(ctx, testKey)
	testenv.Must(t, err)
	defer c.files.Close()
	template, err := f.ensureTemplate(c, "app", "")
	testenv.Must(t, err)
	recipe := Recipe{Env: map[string]string{"A": strings.Repeat("a", 512<<10)}}
	testenv.Must(t, c.publish(ctx, template.ID, "build", []string{DefaultTag}, recipe))

	_, err = f.AddTags(ctx, testKey, "app", numberedTags(maxNewTags))
	testenv.Fails(t, err, "would take over 32 MiB")
	_, err = f.AddTags(ctx, testKey, "app", numberedTags(1))
	testenv.Must(t, err)
	template = c.find("app")
	testenv.Equal(t, len(template.Tags), 2)
}

func TestEnvCannotExpandWithoutBound(t *testing.T) {
	known := map[string]string{"A": strings.Repeat("a", 100<<10), "PATH": "/bin"}
	env, err := expandEnv([]string{"PATH", "/app:$PATH"}, known)
	testenv.Must(t, err)
	testenv.Equal(t, env["PATH"], "/app:/bin")

	_, err = expandEnv([]string{"B", strings.Repeat("$A", 11)}, known)
	testenv.Fails(t, err, "expand to over 1 MiB")
}

func TestABuildsLogIsBoundedInLinesAndBytes(t *testing.T) {
	for length, want := range map[int]int{1: maxLogLines, 1 << 10: maxLogSize >> 10} {
		var b Build
		for range maxLogLines + 5 {
			b.log(strings.Repeat("x", length))
		}
		testenv.Equal(t, len(b.status.Log), want+1)
		testenv.Contains(t, b.status.Log[want].Text, "left out")
	}
}

func TestAnUploadThatIsDroppedMidwayFreesItsDisk(t *testing.T) {
	f := withoutRunner(t)
	_, _, err := f.OfferUpload(testKey, "app", strings.Repeat("0", maxHash+1))
	testenv.Fails(t, err, "up to 128 characters")
	token, _, err := f.OfferUpload(testKey, "app", "hash")
	testenv.Must(t, err)

	content := &meter{iotest.OneByteReader(strings.NewReader("content")), func(int) error {
		f.dropUploads(func(*upload) bool { return true })
		return nil
	}}
	testenv.Fails(t, f.Upload(token, content), "build the template again")
	testenv.Equal(t, f.accountOf(testKey).disk.Load(), 0)
}

func TestTwoBuildsOfATemplateKeepEachOthersUploads(t *testing.T) {
	f := withoutRunner(t)
	c, err := f.catalogOf(t.Context(), testKey)
	testenv.Must(t, err)
	defer c.files.Close()
	disk, before := &c.account.disk, c.account.disk.Load()
	newBuild := func() *Build {
		b, err := f.NewBuild(t.Context(), testKey, "app", nil, Size{})
		testenv.Must(t, err)
		return b
	}
	run := func(b *Build) { // it fails at once, since the key may build from no image
		testenv.Must(t, f.StartBuild(testKey, b.ID, Plan{FromImage: "debian", Steps: []Step{{Type: "COPY", Files: "hash"}}}))
		f.background.Wait()
	}
	abandoned, first, second := newBuild(), newBuild(), newBuild()
	_, _, err = f.OfferUpload(testKey, abandoned.Template.ID, "other")
	testenv.Must(t, err)
	for _, b := range []*Build{first, second} {
		token, present, err := f.OfferUpload(testKey, b.Template.ID, "hash")
		testenv.Must(t, err)
		testenv.Equal(t, present, b == second)
		testenv.Must(t, f.Upload(token, strings.NewReader("content")))
		testenv.Fails(t, f.Upload(token, iotest.TimeoutReader(strings.NewReader("con"))), "timeout")
		testenv.Equal(t, disk.Load()-before, int64(len("content")))
	}

	run(first)
	file, err := f.openUpload(second, "hash")
	testenv.Must(t, err)
	defer file.Close()
	testenv.Must(t, iotest.TestReader(file, []byte("content")))
	run(second)
	testenv.Equal(t, disk.Load(), before)
}

func TestFilesThatNoTagNamesStopCountingAsDisk(t *testing.T) {
	// All stores share a compressor, which no other test could use if its first use were in the bubble.
	first, err := withoutRunner(t).catalogOf(t.Context(), testKey)
	testenv.Must(t, err)
	defer first.files.Close()
	_, err = first.files.SaveFile(t.Context(), strings.NewReader("content"))
	testenv.Must(t, err)

	synctest.Test(t, func(t *testing.T) {
		const size = 1 << 20
		f, ctx := withoutRunner(t), t.Context()
		c, err := f.catalogOf(ctx, testKey)
		testenv.Must(t, err)
		defer c.files.Close()
		template, err := f.ensureTemplate(c, "app", "")
		testenv.Must(t, err)
		go f.watchDisk()
		for build := range 3 { // as snapshots do that have the same name
			release := c.files.Hold()
			files, err := c.files.SaveFile(ctx, io.LimitReader(rand.Reader, size))
			testenv.Must(t, err)
			testenv.Must(t, c.publish(ctx, template.ID, fmt.Sprint(build), []string{DefaultTag}, Recipe{Files: files}))
			release()
			time.Sleep(2*diskInterval + time.Second)
		}
		testenv.Equal(t, c.account.disk.Load()/size, 1)
	})
}
