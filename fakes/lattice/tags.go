package lattice

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	tagging "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi"
	tagtypes "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi/types"
	sdk "github.com/aws/aws-sdk-go-v2/service/vpclattice"

	"github.com/towtank/towtank/fakes/internal/awsfake"
)

func checkTags(tags map[string]string) error {
	if len(tags) > 50 {
		return invalid("A resource can have at most 50 tags")
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if key == "" || len(key) > 128 || len(tags[key]) > 256 || strings.HasPrefix(strings.ToLower(key), "aws:") {
			return invalid("The tag %q needs a key of 1 to 128 characters that does not begin with aws:, and a value of up to 256", key)
		}
	}
	return nil
}

// tagsAt returns a non-nil copy of the tags that a resource had at a time.
func (f *Fake) tagsAt(at time.Duration, arn *string) (map[string]string, error) {
	stored, exists := f.tags[aws.ToString(arn)].At(at)
	if !exists {
		return nil, notFound("resource", aws.ToString(arn))
	}
	tags := make(map[string]string, len(stored))
	maps.Copy(tags, stored)
	return tags, nil
}

// Tags returns a resource's tags, or nil if it does not exist.
func (f *Fake) Tags(arn string) map[string]string { return f.TagsAt(arn, f.present()) }

// TagsAt is [Fake.Tags] as of a time since the simulation began.
func (f *Fake) TagsAt(arn string, at time.Duration) map[string]string {
	tags, _ := f.tagsAt(at, &arn)
	return tags
}

func (f *Fake) setTags(arn string, tags map[string]string) error {
	if err := checkTags(tags); err != nil {
		return err
	}
	f.notify(Write{ARN: arn, Tags: tags})
	f.tags[arn].Set(f.present(), tags)
	f.changed("%s has %d tags", arn[strings.LastIndex(arn, "/")+1:], len(tags))
	return nil
}

func (f *Fake) editTags(arn *string, edit func(map[string]string)) error {
	tags, err := f.tagsAt(f.present(), arn)
	if err != nil {
		return err
	}
	edit(tags)
	return f.setTags(*arn, tags)
}

// ListTagsForResource takes an ARN, and no id.
func (f *Fake) ListTagsForResource(_ context.Context, in *sdk.ListTagsForResourceInput, _ ...func(*sdk.Options)) (*sdk.ListTagsForResourceOutput, error) {
	return call(f, in, in.ResourceArn, func(in *sdk.ListTagsForResourceInput) (*sdk.ListTagsForResourceOutput, error) {
		if f.hidesTags(in.ResourceArn) {
			return nil, newError("NotFoundException", "The resource is not found") // The API's model lacks this code.
		}
		tags, err := f.tagsAt(f.shown(), in.ResourceArn)
		return &sdk.ListTagsForResourceOutput{Tags: tags}, err
	})
}

// TagResource sets some tags, and keeps the others.
func (f *Fake) TagResource(_ context.Context, in *sdk.TagResourceInput, _ ...func(*sdk.Options)) (*sdk.TagResourceOutput, error) {
	return call(f, in, in.ResourceArn, func(in *sdk.TagResourceInput) (*sdk.TagResourceOutput, error) {
		return &sdk.TagResourceOutput{}, f.editTags(in.ResourceArn, func(tags map[string]string) { maps.Copy(tags, in.Tags) })
	})
}

// UntagResource removes some tags, if they are there.
func (f *Fake) UntagResource(_ context.Context, in *sdk.UntagResourceInput, _ ...func(*sdk.Options)) (*sdk.UntagResourceOutput, error) {
	return call(f, in, in.ResourceArn, func(in *sdk.UntagResourceInput) (*sdk.UntagResourceOutput, error) {
		return &sdk.UntagResourceOutput{}, f.editTags(in.ResourceArn, func(tags map[string]string) {
			maps.DeleteFunc(tags, func(key, _ string) bool { return slices.Contains(in.TagKeys, key) })
		})
	})
}

// GetResources implements the Resource Groups Tagging API operation. It knows only Lattice's resources that
// have tags, and lags: it can miss a new resource, and list a deleted resource.
func (f *Fake) GetResources(_ context.Context, in *tagging.GetResourcesInput, _ ...func(*tagging.Options)) (*tagging.GetResourcesOutput, error) {
	return callAPI(f, taggingAPI, in, nil, func(in *tagging.GetResourcesInput) (*tagging.GetResourcesOutput, error) {
		if len(in.ResourceARNList) > 100 || len(in.ResourceARNList) > 0 && len(in.TagFilters)+len(in.ResourceTypeFilters) > 0 {
			return nil, &tagtypes.InvalidParameterException{Message: new("ResourceARNList takes up to 100 ARNs, and no filter beside it")}
		} else if in.TagsPerPage != nil || in.IncludeComplianceDetails != nil || in.ExcludeCompliantResources != nil {
			return nil, awsfake.NotModelled("TagsPerPage or compliance")
		}
		at := f.kernel.ReadTime(taggingAPI) - f.kernel.Draw(f.Timing.Index)
		var found []tagtypes.ResourceTagMapping
		for _, arn := range slices.Sorted(maps.Keys(f.tags)) {
			if tags, _ := f.tags[arn].At(at); len(tags) > 0 && wanted(in, arn, tags) {
				mapping := tagtypes.ResourceTagMapping{ResourceARN: &arn}
				for _, key := range slices.Sorted(maps.Keys(tags)) {
					mapping.Tags = append(mapping.Tags, tagtypes.Tag{Key: &key, Value: new(tags[key])})
				}
				found = append(found, mapping)
			}
		}
		part, next, err := page(found, func(m tagtypes.ResourceTagMapping) string { return *m.ResourceARN }, in.ResourcesPerPage, in.PaginationToken)
		if err != nil {
			return nil, &tagtypes.InvalidParameterException{Message: new(err.Error())}
		}
		return &tagging.GetResourcesOutput{ResourceTagMappingList: part, PaginationToken: new(aws.ToString(next))}, nil
	})
}

func wanted(in *tagging.GetResourcesInput, arn string, tags map[string]string) bool {
	words := strings.Split(arn[strings.LastIndex(arn, ":")+1:], "/")
	ofType := func(filter string) bool {
		return filter == "vpc-lattice" || filter == "vpc-lattice:"+words[len(words)-2]
	}
	fails := func(filter tagtypes.TagFilter) bool {
		value, has := tags[aws.ToString(filter.Key)]
		return !has || len(filter.Values) > 0 && !slices.Contains(filter.Values, value)
	}
	return (len(in.ResourceARNList) == 0 || slices.Contains(in.ResourceARNList, arn)) &&
		(len(in.ResourceTypeFilters) == 0 || slices.ContainsFunc(in.ResourceTypeFilters, ofType)) && !slices.ContainsFunc(in.TagFilters, fails)
}
