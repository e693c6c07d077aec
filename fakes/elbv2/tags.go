package elbv2

import (
	"context"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const maxTags, maxKeyLength, maxValueLength, maxTagged = 50, 128, 256, 20

func indexTags(tags []types.Tag) (map[string]string, error) {
	if len(tags) > maxTags {
		return nil, newError("TooManyTags", "The quota of tags has been reached")
	}
	byKey := map[string]string{}
	for _, tag := range tags {
		key := aws.ToString(tag.Key)
		if _, repeated := byKey[key]; repeated || key == "" {
			return nil, invalid("Each tag needs a key of its own")
		}
		if utf8.RuneCountInString(key) > maxKeyLength || utf8.RuneCountInString(aws.ToString(tag.Value)) > maxValueLength {
			return nil, invalid("A tag's key may have %d characters, and its value %d", maxKeyLength, maxValueLength)
		}
		byKey[key] = aws.ToString(tag.Value)
	}
	return byKey, nil
}

// DescribeTags shows the tags that groups were created with.
func (f *Fake) DescribeTags(ctx context.Context, in *sdk.DescribeTagsInput, options ...func(*sdk.Options)) (*sdk.DescribeTagsOutput, error) {
	return call(ctx, f, request{"DescribeTags", DescribeBucket, "", options}, func(c caller) (*sdk.DescribeTagsOutput, error) {
		if len(in.ResourceArns) == 0 || len(in.ResourceArns) > maxTagged {
			return nil, invalid("ResourceArns must name 1 to %d resources", maxTagged)
		}
		out := &sdk.DescribeTagsOutput{}
		for _, arn := range in.ResourceArns {
			g, err := f.current(c, arn)
			if err != nil {
				return nil, err
			}
			d := types.TagDescription{ResourceArn: &arn, Tags: []types.Tag{}}
			for _, key := range slices.Sorted(maps.Keys(g.tags)) {
				d.Tags = append(d.Tags, types.Tag{Key: &key, Value: new(g.tags[key])})
			}
			out.TagDescriptions = append(out.TagDescriptions, d)
		}
		return out, nil
	})
}
